"""Choose a file's reader by how the file starts. Only that reader, and its library, is imported."""

import json
import re
from collections.abc import Callable, Iterator
from functools import partial

from app.ingest.options import ReadOptions
from app.ingest.readers.block import Block
from app.ingest.sources import Content, Source

HEAD_CHARS = 1 << 16

Reader = Callable[[Content, ReadOptions], Iterator[Block]]


def reader_for(source: Source, options: ReadOptions) -> tuple[str, Reader]:
    """The name of the format, and its reader."""
    with source.open() as content:
        head = content.text(options.encoding).read(HEAD_CHARS).lstrip()
    if head.startswith("PAR1"):
        from app.ingest.readers import parquet

        return "Parquet", parquet.read
    if head.startswith("<"):
        from app.ingest.readers import gpx

        return "GPX", partial(gpx.read, stem=source.stem)
    if re.match(r'\{\s*["}]|\[\s*[\[\]{]', head) or re.search(r"jsonl?(\.gz|\.zst)?$", str(source).lower()):
        from app.ingest.readers import json_records

        if _has_a_value_a_line(head):
            return "JSON Lines", partial(json_records.read_lines, stem=source.stem)
        return "JSON", partial(json_records.read_document, stem=source.stem)
    if re.search(r"!\w\wVD[MO],\d,\d,", head):
        from app.ingest.readers import nmea

        return "NMEA", nmea.read
    from app.ingest.readers import delimited

    return "CSV", delimited.read


def _has_a_value_a_line(head: str) -> bool:
    """The first line may be cut short, as when a log is rotated, so the second counts too."""
    for line in [] if head.startswith(("[\n", "{\n")) else head.split("\n")[:-1][:2]:
        try:
            return isinstance(json.loads(line), dict) and "\n" in head.rstrip()
        except (ValueError, RecursionError):
            continue
    return False
