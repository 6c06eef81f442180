"""Choose a file's reader by how the file starts. Only that reader, and its library, is imported."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import chardet

from app.ingest.options import ReadOptions
from app.ingest.readers.block import Block
from app.ingest.sources import Content, Source

HEAD_CHARS = 1 << 16
ENCODING_WITHIN_BYTES = 4 << 20
EXCEL_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")
WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # xlsx and ods are zip archives; the other is xls

Reader = Callable[[Content], Iterator[Block]]


def reader_for(source: Source, options: ReadOptions) -> tuple[str, Reader]:
    """The name of the format, and its reader."""
    with source.open() as content:
        start = content.read(ENCODING_WITHIN_BYTES)
    if start.startswith(b"PAR1"):
        from app.ingest.readers import parquet

        return "Parquet", partial(parquet.read, options=options)
    if start.startswith(WORKBOOK_MARKS):
        from app.ingest.readers import workbook

        return "spreadsheet", partial(workbook.read, options=options, label=source.label)

    if not options.encoding:
        found = chardet.detect(start, max_bytes=ENCODING_WITHIN_BYTES, include_encodings=EXCEL_ENCODINGS)
        options = replace(options, encoding=found["encoding"])
    with source.open() as content:
        head = content.text(options.encoding).read(HEAD_CHARS).lstrip()
    if head.startswith("<"):
        from app.ingest.readers import xml_records

        if re.search(r"<(\w+:)?gpx\b", head):
            return "GPX", partial(xml_records.read_gpx, options=options, label=source.label)
        return "XML", partial(xml_records.read, options=options)
    suffix = re.search(r"(nd)?json(l)?(?=(\.gz|\.zst|\.bz2)?$)", str(source).lower())
    if suffix or re.match(r'\{\s*["}]|\[\s*[\[\]{]', head):
        from app.ingest.readers import json_records

        if _opens_with_a_record(head) or (suffix and suffix[0] != "json" and not head.startswith("[")):
            return "JSON Lines", partial(json_records.read_lines, options=options, label=source.label)
        return "JSON", partial(json_records.read_document, options=options, label=source.label)
    if re.search(r"(?m)!\w\wVD[MO],\d,\d,|^\$[A-Z]{4,6},.*\*\w\w$", head):
        from app.ingest.readers import nmea

        return "NMEA", partial(nmea.read, options=options)
    from app.ingest.readers import delimited

    return "CSV", partial(delimited.read, options=options)


def _opens_with_a_record(head: str) -> bool:
    """Whether the first of several lines is a whole object."""
    line, _, rest = head.partition("\n")
    try:
        return bool(rest.strip()) and isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
