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
    suffix = re.search(r"(nd)?json(l)?(?=(\.gz|\.zst)?$)", str(source).lower())
    if suffix or re.match(r'\{\s*["}]|\[\s*[\[\]{]', head):
        from app.ingest.readers import json_records

        if _opens_with_a_record(head) or (suffix and suffix[0] != "json" and not head.startswith("[")):
            return "JSON Lines", partial(json_records.read_lines, stem=source.stem)
        return "JSON", partial(json_records.read_document, stem=source.stem)
    if re.search(r"!\w\wVD[MO],\d,\d,", head):
        from app.ingest.readers import nmea

        return "NMEA", nmea.read
    from app.ingest.readers import delimited

    return "CSV", delimited.read


def _opens_with_a_record(head: str) -> bool:
    """Whether the first of several lines is a whole object."""
    line, _, rest = head.partition("\n")
    try:
        return bool(rest.strip()) and isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
