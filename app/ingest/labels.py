"""The id of the vessel in a file that names none.

The id is the file's name, since `anna.gpx` is the boat Anna wherever it lies. But every boat has a
`track.gpx`, so a name that says nothing takes in its folders, up to the first that says something.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

# What devices, programs and people call a file or folder of positions, whoever made them.
COMMON_WORDS = re.compile(
    r"(track|trk|trace|trail|trajectory|traj|trip|voyage|passage|route|sail|sailing|cruise|race|regatta|leg"
    r"|data|dataset|export|exported|download|output|out|result|report|query|dump|file|untitled|new|copy|my|the"
    r"|log|logbook|history|historical|archive|position|pos|point|location|fix|fixe|coordinate|record|activity"
    r"|ais|gps|gpx|nmea|csv|json|parquet|raw|part|chunk|batch|snappy|zstd|book|sheet|current|active|latest|all"
    r"|vessel|ship|boat|yacht|today|morning|afternoon|evening|night|week|month|(mon|tues|wednes|thurs|fri|satur"
    r"|sun)day|jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(tember)?|oct(ober)?"
    r"|nov(ember)?|dec(ember)?|of|t|z|utc)s?"
)
SHIP_NUMBER = re.compile(r"(?<!\d)([2-7]\d{8}|9\d{6})(?!\d)")  # an MMSI or an IMO number
NUMBERED_VESSEL = re.compile(r"(?i)(vessel|ship|boat|yacht)[-_ ]?\d{1,3}(?!\d)")
DATE = re.compile(r"(\w+=)?(19|20)\d\d([-_.]?\d\d){0,2}|(month|day|hour)=\d+")

Parts = tuple[str, ...]  # a file's folders, then its name without extensions


def labels(runs: Iterable[Sequence[Parts]]) -> dict[Parts, str]:
    """For the files of these runs, oldest first. A file keeps the label that it first got.

    Files that would share a label take in more of their folders, unless those differ only by a date.
    """
    found: dict[Parts, str] = {}
    owners: dict[str, set[Parts]] = defaultdict(set)
    for run in runs:
        choices = {file: _choices(file) for file in run if file not in found}
        while True:
            claims: dict[str, set[Parts]] = defaultdict(set)
            for file, (label, *_) in choices.items():
                claims[label].add(_owner(file))
            shared = {label for label in claims if len(claims[label] | owners[label]) > 1}
            movable = [own for own in choices.values() if own[0] in shared and len(own) > 1]
            if not movable:
                break
            for own in movable:
                del own[0]
        for file, (label, *_) in choices.items():
            found[file] = label
            owners[label].add(_owner(file))
    return found


def _owner(file: Parts) -> Parts:
    return tuple(folder for folder in file[:-1] if not DATE.fullmatch(folder))


def _choices(file: Parts) -> list[str]:
    """A file's labels, shortest first."""
    start = next((at for at in reversed(range(len(file))) if _says_something(file[at])), 0)
    choices = ["-".join(file[start:])]
    if not SHIP_NUMBER.search(file[start]):  # which is one ship in any folder
        for folder in reversed(_owner(file[: start + 1])):
            choices.append(f"{folder}-{choices[-1]}")
    return choices


def _says_something(name: str) -> bool:
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    words = words[1:] if re.match(r"(?i)day[-_ ]?\d", name) else words
    return bool(SHIP_NUMBER.search(name) or NUMBERED_VESSEL.search(name)) or not all(
        map(COMMON_WORDS.fullmatch, words)
    )
