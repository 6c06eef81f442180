"""The values in a JSON file, one at a time, so that a large file needs little memory.

ijson is no substitute. Where the records' place is not known beforehand it takes half as long again, and it
refuses the NaN that Python's own writers put in JSON.
"""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

from app.ingest.options import UnreadableError

MAX_VALUE_CHARS = 16 << 20  # a track of 50,000 fixes takes about a third of this
NOT_SPACE = re.compile(r"\S")


class JsonStream:
    """Decodes each value whole, but for outer arrays and one outermost object, which may be of any size."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._window = ""
        self._at = 0
        self._lines_passed = 0
        self._is_all_read = False
        self._decode = json.JSONDecoder().raw_decode

    def __iter__(self) -> Iterator[Any]:
        while start := self._peek():
            if start == "{" and not self._is_all_read:
                yield from self._object_of_any_size()
            else:
                yield from self._elements()

    def _elements(self) -> Iterator[Any]:
        if self._peek() == "[":
            for _ in self._between("[", "]"):
                yield from self._elements()
        else:
            yield self._value()

    def _object_of_any_size(self) -> Iterator[Any]:
        try:
            yield self._value()
        except UnreadableError:
            for _ in self._between("{", "}"):
                key = self._value()
                self._take(":")
                if self._peek() == "[":
                    yield from (element for element in self._elements() if isinstance(element, dict))
                elif (value := self._value()) and key == "crs":
                    yield {"crs": value, "features": []}

    def _between(self, opening: str, closing: str) -> Iterator[None]:
        """Stops before each member."""
        self._take(opening)
        while self._peek() != closing:
            yield
            if self._peek() != closing:
                self._take(",")
        self._take(closing)

    def _value(self) -> Any:
        self._peek()
        try:
            value, self._at = self._decode(self._window, self._at)
        except json.JSONDecodeError as error:
            raise self._fault(error.msg, error.pos) from None
        except ValueError:
            raise self._fault("A number of thousands of digits", self._at) from None
        return value

    def _take(self, mark: str) -> None:
        if self._peek() != mark:
            raise self._fault(f"Expecting {mark!r}", self._at)
        self._at += 1

    def _peek(self) -> str:
        """Skip to the next mark, with a value's worth of text in the window after it; "" at the end."""
        while True:
            found = NOT_SPACE.search(self._window, self._at)
            self._at = found.start() if found else len(self._window)
            if self._is_all_read or len(self._window) - self._at >= MAX_VALUE_CHARS:
                return found[0] if found else ""
            more = self._text.read(MAX_VALUE_CHARS)
            self._is_all_read = len(more) < MAX_VALUE_CHARS
            self._lines_passed += self._window.count("\n", 0, self._at)
            self._window, self._at = self._window[self._at :] + more, 0

    def _fault(self, cause: str, at: int) -> UnreadableError:
        line = self._lines_passed + self._window.count("\n", 0, at) + 1
        or_too_large = "" if self._is_all_read else f", or a record is over {MAX_VALUE_CHARS:,} characters"
        return UnreadableError(f"it is not valid JSON at line {line} ({cause}){or_too_large}.")
