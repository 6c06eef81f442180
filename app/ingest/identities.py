"""Who made a report: tidy ids and details, and whether it was a vessel at all."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from app.ingest.details import details
from app.ingest.layout import DETAIL_ROLES, SEGMENT_ID, Layout, plain
from app.ingest.numbers import is_nothing
from app.ingest.options import DateOrder, UnreadableError
from app.ingest.readers.block import Block
from model.arrays import Ints
from model.tracks.fixes import Details
from model.tracks.rules import RowOutcome

MAX_ID_CHARS = 500  # an index entry in Postgres holds this many of any script
REMEMBERED = 1 << 18  # combinations of cells: more than the world's fleet sends in a day
REMEMBERED_OF_FEEDS = 1 << 16  # for as long as a server runs: about 40 MB, and five times the US fleet
SAID_ROLES = ("message_type", *DETAIL_ROLES)

# Message types and MMSI prefixes from ITU-R M.1371 and M.585.
VESSEL_MESSAGE = re.compile(r"1|2|3|18|19|27|class ?[ab]")
STATION_MESSAGE = re.compile(r"4|9|21|base.*|aton|aid.*|.*(air(borne|craft)|transponder|overboard|epirb).*")
OTHER_MESSAGE = re.compile(r"[5-9]|[12]\d")
STATION_MMSI = re.compile(r"(00[2-7]\d|111[2-7]|99[2-7]\d)\d{5}")
BEACON_MMSI = re.compile(r"97[024]\d{6}")  # these send message 1, as ships do

WHOLE_NUMBER = re.compile(r"(\d+)(?:[.,]00?|[.,]0{4,})?|(\d{1,3}(?:[,. '\u2019_]\d{3}){2})(?:[.,]0+)?")
WRAPPED_MMSI = re.compile(r"""(?i)(?:[="'+]*|(?:urn:mrn:imo:)?mmsi[-:_ ]*)(\d{9})(?:[.,]0+)?["']*""")
SCIENTIFIC = re.compile(r"(?i)\d(?:[.,](\d{1,30}))?E\+?0*8")
FULL_MMSI = r"^\s*(\d{9}|\d[.,]\d{8,}[eE])"
GARBLED = "\N{REPLACEMENT CHARACTER}"


class Identity(NamedTuple):
    trajectory_id: str | None
    vessel_id: str | None
    details: Details = Details()

    @property
    def key(self) -> str:
        """Rows with the same key are worked on together."""
        return self.trajectory_id or self.vessel_id or ""


@dataclass
class Identifier:
    """Reads the identities in one file, or in feeds."""

    roles: dict[str, str]  # for each part of an identity, the role of the column that holds it
    is_mmsi: bool
    verbatim: bool
    has_full_ids: bool = False
    one_vessel: str | None = None
    as_is: bool = False
    is_feed: bool = False  # a file can be exported again, but a feed's other rows must not be lost over one
    date_order: DateOrder | None = None
    draught_unit_m: float = 1.0

    def __post_init__(self) -> None:
        self._identify = lru_cache(REMEMBERED_OF_FEEDS if self.is_feed else REMEMBERED)(self._identify_once)

    @classmethod
    def of_file(cls, first: Block, *, file_id: str, is_file_id_given: bool, as_is: bool) -> Self:
        """The file's first rows show where its vessels are named."""
        layout, roles = first.layout, {role: role for role in ("trajectory_id", *SAID_ROLES)}
        vessel_role = None if is_file_id_given and "vessel_id" not in layout.columns else _vessel_role(first)
        found = cls(roles, _names_an_mmsi(layout, vessel_role or ""), layout.provider.verbatim, as_is=as_is)
        if vessel_role and (ids := first.column(vessel_role)) is not None:
            roles["vessel_id"] = vessel_role
            found.has_full_ids = pc.any(pc.match_substring_regex(_distinct(ids), FULL_MMSI)).as_py()
        elif is_file_id_given or "trajectory_id" not in layout.columns:
            found.one_vessel = file_id
            if not _repeats(first.column("vessel_name")):
                del roles["vessel_name"]  # the column names the rows
        return found

    @staticmethod
    def of_feed(layout: Layout) -> "Identifier":
        """Only a column of vessel ids names a vessel. Batches share one, which remembers their vessels."""
        return _of_feeds(
            _names_an_mmsi(layout, "vessel_id"), layout.provider.verbatim, layout.provider.date_order
        )

    @property
    def vessel_role(self) -> str | None:
        return self.roles.get("vessel_id")

    def of(self, block: Block) -> tuple[Ints, list[tuple[Identity, RowOutcome]]]:
        """An index for each row, into the identities. The outcome is `kept` unless they rule the row out.

        Rows are many and vessels few, so each distinct combination of cells is looked at once.
        """
        found = {role: block.column(source) for role, source in self.roles.items()}
        columns = {role: pc.dictionary_encode(cells) for role, cells in found.items() if cells is not None}
        combination, count = combinations(list(columns.values()), len(block.rows))
        example = np.empty(count, np.int64)
        example[combination] = np.arange(len(combination))
        texts = [
            pc.replace_substring(cells.dictionary.cast(pa.string()), "\0", "").take(
                cells.indices.take(example)
            )
            for cells in columns.values()
        ]
        rows = (
            pc.binary_join_element_wise(*texts, "\0", null_handling="replace").to_pylist()
            if texts
            else [""] * count
        )
        roles = " ".join(columns)
        return combination, [self._identify(roles, row) for row in rows]

    def _identify_once(self, roles: str, row: str) -> tuple[Identity, RowOutcome]:
        cells = dict(zip(roles.split(), row.split("\0"), strict=False))
        if not self.is_feed:
            return self._identity(cells)
        try:
            return self._identity({role: cell for role, cell in cells.items() if GARBLED not in cell})
        except UnreadableError:
            return Identity(None, None), RowOutcome.malformed

    def _identity(self, cells: dict[str, str]) -> tuple[Identity, RowOutcome]:
        if not self.verbatim:
            cells = {role: _tidy(role, cell) for role, cell in cells.items() if cell}
        trajectory_id, vessel_id = (
            cells.get("trajectory_id", ""),
            cells.get("vessel_id", self.one_vessel or ""),
        )
        said = details(cells, self.date_order, self.draught_unit_m)
        if self.verbatim:
            said = said._replace(vessel_name=cells.get("vessel_name") or None)
        else:
            trajectory_id, vessel_id = (
                "" if is_nothing(trajectory_id) else trajectory_id,
                self._vessel_id(vessel_id),
            )
        identity = Identity(trajectory_id or None, vessel_id or None, said)
        if not identity.key:
            return identity, RowOutcome.no_vessel_id
        if max(len(trajectory_id), len(vessel_id)) > MAX_ID_CHARS:
            return identity, RowOutcome.malformed
        return identity, self._outcome(vessel_id, cells.get("message_type", ""))

    def _outcome(self, vessel_id: str, message_type: str) -> RowOutcome:
        message = message_type and re.sub(r"[.,]0*$", "", message_type.lower())
        is_position = VESSEL_MESSAGE.fullmatch(message)
        is_station = STATION_MESSAGE.fullmatch(message) or STATION_MMSI.fullmatch(
            vessel_id.zfill(9 * self.is_mmsi)
        )
        if not self.as_is and (BEACON_MMSI.fullmatch(vessel_id) or (is_station and not is_position)):
            return RowOutcome.not_a_vessel
        is_other = (
            not is_position and OTHER_MESSAGE.fullmatch(message) and not STATION_MESSAGE.fullmatch(message)
        )
        return RowOutcome.not_a_position if is_other else RowOutcome.kept

    def _vessel_id(self, text: str) -> str:
        """Undo what spreadsheets, data frames and providers do to an MMSI."""
        if len(text) == 9 and text.isdecimal() and text[0] != "0":
            return text
        if scientific := SCIENTIFIC.fullmatch(text):
            decimals = len(scientific[1] or "")
            # Java and R drop trailing zeros from a few ids. Excel, which writes E+08, rounds them all.
            if decimals < 8 and (not self.has_full_ids or ("E+" in text and decimals < 6)):
                raise UnreadableError(
                    f"a spreadsheet has rounded its vessel ids, as in {text}. Export them as text."
                )
            text = str(round(Decimal(text.replace(",", "."))))
        elif (
            number := WRAPPED_MMSI.fullmatch(text)
            or WHOLE_NUMBER.fullmatch(text)
            or SEGMENT_ID.fullmatch(text)
        ):
            text = re.sub(r"\D", "", number[1] or number[2])
        if text.isdecimal() and (self.is_mmsi or len(text.lstrip("0")) == 9):
            return text.lstrip("0")
        return "" if is_nothing(text) or (self.is_mmsi and re.fullmatch(r"-\d+(\.0*)?", text)) else text


@cache
def _of_feeds(is_mmsi: bool, verbatim: bool, date_order: DateOrder | None) -> Identifier:
    roles = {role: role for role in ("vessel_id", *SAID_ROLES)}
    return Identifier(roles, is_mmsi, verbatim, has_full_ids=True, is_feed=True, date_order=date_order)


def _names_an_mmsi(layout: Layout, role: str) -> bool:
    return bool(re.search("mmsi|ssvid", plain("".join(layout.columns.get(role, ())))))


def combinations(columns: list[pa.DictionaryArray], row_count: int) -> tuple[Ints, int]:
    """Number the distinct rows. Their codes are the digits of one integer, hashed only when it is full."""

    def renumbered(codes: Ints) -> tuple[Ints, int]:
        distinct = pc.dictionary_encode(pa.array(codes))
        return np.asarray(distinct.indices).astype(np.int64), len(distinct.dictionary)

    combination, count = np.zeros(row_count, np.int64), 1
    for cells in columns:
        base = len(cells.dictionary) + 1
        if count * base >= 1 << 63:
            combination, count = renumbered(combination)
        combination *= base
        combination += np.asarray(cells.indices.cast(pa.int32()).fill_null(base - 1))
        count *= base
    return renumbered(combination)


def _vessel_role(block: Block) -> str | None:
    """Without a column of vessel ids, an id or a name serves, unless it just numbers or names the rows."""
    if "vessel_id" in block.layout.columns:
        return "vessel_id"
    stand_ins = () if "trajectory_id" in block.layout.columns else ("id", "vessel_name")
    return next((role for role in stand_ins if _repeats(block.column(role))), None)


def _repeats(cells: pa.Array | None) -> bool:
    return cells is not None and 0 < len(_distinct(cells)) < len(cells) - cells.null_count


def _distinct(cells: pa.Array) -> pa.Array:
    return pc.unique(cells).drop_null().cast(pa.string())


def _tidy(role: str, cell: str) -> str:
    if cell.isascii():
        return " ".join(cell.split())
    if GARBLED not in cell:
        return " ".join(unicodedata.normalize("NFC", cell).split())
    if role in ("trajectory_id", "vessel_id", "vessel_name"):
        raise UnreadableError(f"{cell[:40]!r} is in another encoding. Name it, as in --encoding cp1252.")
    return ""
