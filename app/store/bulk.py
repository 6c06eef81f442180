"""Statements over many rows."""

import io
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Connection,
    Double,
    Integer,
    LargeBinary,
    Table,
    Text,
    delete,
)
from sqlalchemy.exc import DBAPIError

T = TypeVar("T")

# Postgres's binary COPY. An INSERT would spell each packed byte as two characters, and parse them again.
COPY_START, COPY_NULL, COPY_END = b"PGCOPY\n\xff\r\n\0" + bytes(8), b"\xff" * 4, b"\xff" * 2
COPY_VALUE: dict[type, Callable[[Any], bytes]] = {
    Integer: struct.Struct(">i").pack,
    BigInteger: struct.Struct(">q").pack,
    Double: struct.Struct(">d").pack,
    Boolean: struct.Struct("?").pack,
    Text: str.encode,
    LargeBinary: bytes,
}


def insert_rows(connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
    """Insert tuples that hold every column, in the table's order."""
    if not rows:
        return
    if connection.dialect.name == "postgresql":
        _copy(connection, table, rows)
    else:
        connection.exec_driver_sql(str(table.insert().compile(connection)), list(rows))


def delete_among(connection: Connection, column: Column[Any], values: Sequence[Any]) -> None:
    for chunk in in_chunks(values):
        connection.execute(delete(column.table).where(column.in_(chunk)))


def in_chunks(values: Sequence[T], size: int = 5_000) -> Iterator[Sequence[T]]:
    """Pieces that are small enough for an IN list."""
    return (values[start : start + size] for start in range(0, len(values), size))


def _copy(connection: Connection, table: Table, rows: Sequence[tuple[Any, ...]]) -> None:
    encoders = [COPY_VALUE[type(column.type)] for column in table.columns]
    parts = [COPY_START]
    for row in rows:
        parts.append(len(row).to_bytes(2, "big"))
        for encode, value in zip(encoders, row, strict=True):
            parts += (COPY_NULL,) if value is None else (len(data := encode(value)).to_bytes(4, "big"), data)
    quote = connection.dialect.identifier_preparer.quote
    statement = f"COPY {quote(table.name)} ({', '.join(map(quote, table.columns.keys()))}) FROM STDIN BINARY"
    driver_error = connection.dialect.loaded_dbapi.Error
    try:
        cursor: Any = connection.connection.cursor()
        cursor.copy_expert(statement, io.BytesIO(b"".join([*parts, COPY_END])), 1 << 20)
    except driver_error as error:
        raise DBAPIError.instance(statement, None, error, driver_error) from error
