"""Distances from tracks, measured the slow way."""

import numpy as np


def from_track_m(places, xyz):
    """From each place to the nearest of the chords between a track's points."""
    starts, chords = xyz[:-1], np.diff(xyz, axis=0)
    offsets = places[:, None] - starts
    shares = np.clip((offsets * chords).sum(axis=2) / np.maximum((chords**2).sum(axis=1), 1e-9), 0, 1)
    return np.linalg.norm(offsets - shares[..., None] * chords, axis=2).min(axis=1)


def furthest_m(places, tracks_xyz, rank):
    return np.sort([from_track_m(places, xyz) for xyz in tracks_xyz], axis=0)[rank - 1].max()
