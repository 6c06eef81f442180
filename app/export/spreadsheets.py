"""Keep text as text in a spreadsheet.

A cell that starts like a formula gets a leading apostrophe, as OWASP advises against CSV injection.
Text that already looks guarded gets one more, so that taking one off always restores the original.
"""

from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

FORMULA = r"('*[=+\-@\t\r])"


def as_texts(cells: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(cells, f"^{FORMULA}", r"'\1", max_replacements=1)


def as_text(cell: str) -> str:
    return str(as_texts(pa.array([cell], pa.string()))[0].as_py())


def guarded(rows: Iterable[Sequence[object]]) -> Iterator[list[object]]:
    return ([as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)


def originals(cells: pa.Array) -> pa.Array:
    return pc.replace_substring_regex(cells, f"^'{FORMULA}", r"\1", max_replacements=1)
