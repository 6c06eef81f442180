"""The id of the vessel in a file that names none.

The id is the file's name, since `anna.gpx` is the boat Anna wherever it lies. But every boat has a
`track.gpx`, so a name that says nothing takes in its folders, up to the first that says something.
"""

import re
from collections import defaultdict
from collections.abc import Sequence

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
NUMBERED_VESSEL = re.compile(
    r"(?i)(?<!\d)([2-7]\d{8}|9\d{6})(?!\d)|(vessel|ship|boat|yacht)[-_ ]?\d{1,3}(?!\d)"
)
DATE = re.compile(r"(\w+=)?(19|20)\d\d([-_.]?\d\d){0,2}|(month|day|hour)=\d+")


def labels(paths: Sequence[Sequence[str]]) -> list[str]:
    """For each file, given as its folders and then its name without extensions.

    Files that would share a label take in more of their folders, unless those differ only by a date.
    """
    depths = [_depth(path) for path in paths]
    while True:
        found = ["-".join(path[-depth:]) for path, depth in zip(paths, depths, strict=True)]
        owners = defaultdict(set)
        for label, path in zip(found, paths, strict=True):
            owners[label].add(tuple(folder for folder in path[:-1] if not DATE.fullmatch(folder)))
        shared = [
            at
            for at, (label, path) in enumerate(zip(found, paths, strict=True))
            if len(owners[label]) > 1 and depths[at] < len(path) and not _is_a_number(path[-depths[at]])
        ]
        if not shared:
            return found
        for at in shared:
            depths[at] += 1


def _depth(path: Sequence[str]) -> int:
    return next((depth for depth in range(1, len(path)) if _says_something(path[-depth])), len(path))


def _says_something(name: str) -> bool:
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
    return bool(NUMBERED_VESSEL.search(name)) or not all(map(COMMON_WORDS.fullmatch, words))


def _is_a_number(name: str) -> bool:
    """An MMSI or IMO number is one ship in any folder."""
    found = NUMBERED_VESSEL.search(name)
    return bool(found and found[1])
