"""What the user can say about files that do not explain themselves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    columns: Mapping[str, str] = field(default_factory=dict)  # role to column; "" means that there is none
    date_order: DateOrder | None = None
    time_zone: str | None = None  # of times that name none
    encoding: str | None = None  # without it, any that Excel saves


NO_OPTIONS = ReadOptions()


class UnreadableError(Exception):
    """What is wrong with a file, and the fix. It reaches the user behind the file's name."""
