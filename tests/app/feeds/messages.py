"""What receivers and services send."""

import json
from functools import reduce
from operator import xor

from pyais import encode_dict

MMSI = 219_000_001


def position(lat=55.0, mmsi=MMSI):
    motion = {"speed": 9.5, "course": 350, "heading": 511}
    return encode_dict({"type": 1, "mmsi": mmsi, "lon": 10, "lat": lat} | motion)[0]


def name_of(mmsi, name):
    """Two sentences, numbered alike for every vessel. The second holds the end of the destination."""
    fields = {"type": 5, "mmsi": mmsi, "shipname": name, "destination": name.rjust(20, "X")}
    return encode_dict(fields, seq_id=1)


def tagged(tags, sentence):
    return f"\\{tags}*{reduce(xor, tags.encode()):02X}\\{sentence}"


def fix(**fields):
    return {"vessel_id": "anna", "time": "2023-11-14T22:13:20Z", "lon": 10, "lat": 55.0} | fields


def posted(*positions):
    return json.dumps({"positions": positions}).encode()


def from_ais_catcher(*messages):
    envelope = {"protocol": "jsonaiscatcher", "encodetime": "20231114221400", "stationid": "pier"}
    common = {"class": "AIS", "rxtime": "20231114221320", "channel": "A", "mmsi": MMSI}
    return json.dumps(
        envelope | {"receiver": {"version": 61}, "msgs": [common | own for own in messages]}
    ).encode()


def from_aisstream(lat=55.0):
    report = {"MessageID": 1, "UserID": MMSI, "Longitude": 10, "Latitude": lat, "Sog": 9.5, "Timestamp": 20}
    about = {"MMSI": MMSI, "ShipName": "ANNA  ", "time_utc": "2023-11-14 22:13:20.000000000 +0000 UTC"}
    message = {"Message": {"PositionReport": report}, "MessageType": "PositionReport", "MetaData": about}
    return json.dumps(message).encode()


def listed(*batches):
    """Each row as a dictionary of what it says."""
    found = []
    for rows in batches:
        for values, at in zip(rows.fixes.tolist(), rows.identity, strict=True):
            own = rows.identities[at]
            said = {"vessel_id": own.key, **dict(zip(rows.fixes.dtype.names, values, strict=True))}
            found.append(
                {k: v for k, v in (said | own.details._asdict()).items() if v is not None and v == v}
            )
    return found
