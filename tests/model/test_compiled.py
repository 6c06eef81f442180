import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import model

CALLER = """
from model.callee import value
from model.compiled import kernel

@kernel
def call():
    return value()
"""
CALLEE = "from model.compiled import kernel\n@kernel\ndef value():\n    return {}"
ASK = "from model.caller import call; print(call(), len(call.stats.cache_hits))"


@pytest.mark.parametrize("cache_folder", [None, "volume"])
def test_a_cached_kernel_does_not_outlive_a_change_to_what_it_calls(tmp_path, monkeypatch, cache_folder):
    if cache_folder:
        monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / cache_folder))
    (package := tmp_path / "model").mkdir()
    for name in ("__init__.py", "compiled.py"):
        shutil.copy(Path(model.__file__).with_name(name), package)
    (package / "caller.py").write_text(CALLER)
    answers = []
    for value in (1, 1, 22):
        (package / "callee.py").write_text(CALLEE.format(value))
        answers.append(subprocess.check_output([sys.executable, "-c", ASK], cwd=tmp_path, text=True).strip())
    assert answers == ["1 0", "1 1", "22 0"]  # the value, and whether it came from the cache
