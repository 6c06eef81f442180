import json
import lzma
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
import safetensors.numpy

from migrations.encoder_0003 import convert
from model.encoder.encoder import Encoder
from tests.builders import traffic

RELEASED = Path(__file__).parent / "0002"


def test_a_released_encoder_gives_the_vector_that_it_gave():
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(lzma.decompress((RELEASED / "clais.sqlite.xz").read_bytes()))
        config, weights = database.execute(
            "SELECT config, weights FROM models WHERE kind = 'encoder'"
        ).fetchone()
    encoder = Encoder.load(*convert(json.loads(config), safetensors.numpy.load(weights)))
    [vector] = encoder.embed([traffic(61, points=30)[60].points])
    then = json.loads((RELEASED / "answers.json").read_text())["close"]["vector"]
    assert (len(vector), vector[:8]) == (256, pytest.approx(then, abs=1e-6))
