"""The kinds of value that users send, each with its limits."""

from datetime import UTC, datetime
from typing import Annotated, TypeVar

from pydantic import AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field

T = TypeVar("T")

MAX_ITEMS = 10_000  # in any list but a trajectory's points
MAX_NAME_CHARS = 600  # holds every id that ingest makes, and fits a Postgres index at four bytes a character


class Strict(BaseModel):
    """A misspelt field is an error, not an option silently ignored."""

    model_config = ConfigDict(extra="forbid")


def _written_out(value: T) -> T:
    """Only text is held to a range of years: an answer, which holds datetimes, may run past its request."""
    if not (value[4:5] == "-" if isinstance(value, str) else isinstance(value, datetime)):
        raise ValueError("write a time with its zone, as in 2020-12-01T11:31:39Z")
    if isinstance(value, str) and not "0002" <= value[:4] <= "9998":
        raise ValueError("the year must be from 2 to 9998")
    return value


Number = Annotated[float, Field(strict=True, allow_inf_nan=False)]
Longitude = Annotated[Number, Field(ge=-180, le=180, description="Degrees east.")]
Latitude = Annotated[Number, Field(ge=-90, le=90, description="Degrees north.")]
Metres = Annotated[Number, Field(ge=0)]
Count = Annotated[int, Field(strict=True)]
Flag = Annotated[bool, Field(strict=True)]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARS, pattern=r"^[^\x00]*$")]
Instant = Annotated[AwareDatetime, BeforeValidator(_written_out)]
Many = Annotated[list[T], Field(max_length=MAX_ITEMS, fail_fast=True)]  # one error, however many are wrong


def instant(time_s: float | None) -> datetime | None:
    """The time in UTC, or None if it is unknown."""
    return None if time_s is None or time_s != time_s else datetime.fromtimestamp(time_s, UTC)
