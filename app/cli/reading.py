"""The options of every command that reads AIS files."""

import io
from typing import Annotated

import typer
from typer import Option

from app.ingest.options import DateOrder, ReadOptions


def _time_zone(name: str | None) -> str | None:
    import pyarrow as pa
    import pyarrow.compute as pc

    try:
        pc.assume_timezone(pa.scalar(0, pa.timestamp("s")), "+00:00" if name is None else name)
    except pa.ArrowInvalid:
        raise typer.BadParameter("name a zone such as Europe/Oslo, or an offset such as +02:00") from None
    return name


def _encoding(name: str | None) -> str | None:
    try:
        io.TextIOWrapper(io.BytesIO(), name)
    except LookupError:
        raise typer.BadParameter("name an encoding such as cp1252 or utf-16") from None
    return name


Columns = Annotated[
    list[str] | None, Option(metavar="ROLE=NAME", help="Name a column, or with ROLE= ignore it. Repeatable.")
]
Dates = Annotated[DateOrder | None, Option(help="How to read dates such as 01/09/2025.")]
TimeZone = Annotated[
    str | None, Option(callback=_time_zone, help="Zone of times that name none.", show_default="UTC")
]
Encoding = Annotated[
    str | None,
    Option(callback=_encoding, help="Encoding of text files.", show_default="UTF-8, UTF-16 or Windows-1252"),
]


def read_options(columns: Columns, date_order: Dates, time_zone: TimeZone, encoding: Encoding) -> ReadOptions:
    if not all("=" in pair for pair in columns or ()):
        raise typer.BadParameter("write it as ROLE=NAME, such as lon=X_DEG", param_hint="--column")
    by_role = dict(pair.split("=", 1) for pair in columns or ())
    return ReadOptions(columns=by_role, date_order=date_order, time_zone=time_zone, encoding=encoding)
