"""Statements over many rows."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeVar

from sqlalchemy import Connection, Table, insert

T = TypeVar("T")


def insert_rows(connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """Insert tuples that hold every column, in the table's order."""
    if rows:
        names = table.columns.keys()
        connection.execute(insert(table), [dict(zip(names, row, strict=True)) for row in rows])


def in_chunks(values: Sequence[T], size: int = 5_000) -> Iterator[Sequence[T]]:
    """Pieces that are small enough for an IN list."""
    return (values[start : start + size] for start in range(0, len(values), size))
