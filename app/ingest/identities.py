"""Who made a report: tidy ids and names, and whether it was a vessel at all."""

import re
import unicodedata
from typing import NamedTuple

from app.ingest.details import details
from app.ingest.options import DateOrder, UnreadableError
from model.tracks.fixes import Details
from model.tracks.rules import RowOutcome

MAX_ID_CHARS = 500  # an index entry in Postgres holds this many of any script

# Message types and MMSI prefixes from ITU-R M.1371 and M.585.
VESSEL_MESSAGE = re.compile(r"1|2|3|18|19|27|class ?[ab]")
STATION_MESSAGE = re.compile(r"4|9|21|base.*|aton|aid.*|.*(air(borne|craft)|transponder|overboard|epirb).*")
OTHER_MESSAGE = re.compile(r"[5-9]|[12]\d")
STATION_MMSI = re.compile(r"(00[2-7]\d|111[2-7]|99[2-7]\d|97[024]\d)\d{5}")

WHOLE_NUMBER = re.compile(r"(\d+|\d{1,3}(?:[,. ]\d{3}){2})(?:[.,]00?)?")
ROUNDED_NUMBER = re.compile(r"\d[.,]\d{1,7}E\+0?8", re.IGNORECASE)


class Identity(NamedTuple):
    trajectory_id: str | None
    vessel_id: str | None
    details: Details = Details()

    @property
    def key(self) -> str:
        """Rows with the same key are worked on together."""
        return self.trajectory_id or self.vessel_id or ""


def identify(
    cells: dict[str, str],
    *,
    verbatim: bool,
    is_mmsi: bool,
    as_is: bool,
    date_order: DateOrder | None,
    draught_unit_m: float,
) -> tuple[Identity, RowOutcome]:
    """From the cells of a row, by role. The RowOutcome is `kept` unless they rule the row out."""
    cells = {role: _text(cell, verbatim=verbatim) for role, cell in cells.items()}
    trajectory_id, vessel_id = cells.get("trajectory_id", ""), cells.get("vessel_id", "")
    said = details(cells, date_order, draught_unit_m)
    if verbatim:
        said = said._replace(vessel_name=cells.get("vessel_name") or None)
    else:
        vessel_id = _vessel_id(vessel_id)
    identity = Identity(trajectory_id or None, vessel_id or None, said)
    message = re.sub(r"[.,]0*$", "", cells.get("message_type", "").strip().lower())
    if not trajectory_id and not vessel_id:
        return identity, RowOutcome.no_vessel_id
    if max(len(trajectory_id), len(vessel_id)) > MAX_ID_CHARS:
        return identity, RowOutcome.malformed
    if VESSEL_MESSAGE.fullmatch(message):
        return identity, RowOutcome.kept
    is_station = STATION_MESSAGE.fullmatch(message) or STATION_MMSI.fullmatch(vessel_id.zfill(9 * is_mmsi))
    if is_station and not as_is:
        return identity, RowOutcome.not_a_vessel
    is_other = OTHER_MESSAGE.fullmatch(message) and not STATION_MESSAGE.fullmatch(message)
    return identity, RowOutcome.not_a_position if is_other else RowOutcome.kept


def _text(cell: str, *, verbatim: bool) -> str:
    cell = cell.replace("\0", "")
    if verbatim or cell.isalnum() and cell.isascii():  # noqa: RUF021
        return cell
    if "\N{REPLACEMENT CHARACTER}" in cell:
        raise UnreadableError(f"{cell[:40]!r} is in another encoding. Name it, as in --encoding cp1252.")
    return " ".join(unicodedata.normalize("NFC", cell).split())


def _vessel_id(text: str) -> str:
    """Undo what spreadsheets and data frames do to an MMSI."""
    if ROUNDED_NUMBER.fullmatch(text):
        raise UnreadableError(f"a spreadsheet has rounded its vessel ids, as in {text}. Export them as text.")
    if number := WHOLE_NUMBER.fullmatch(text):
        return re.sub(r"\D", "", number[1])
    return "" if text.lower() in ("nan", "null", "n/a") else text
