"""The default method: find passages like this one, and let the network weigh what they did next."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch

from model.arrays import Floats, Floats32, Ints, Mask
from model.forecast.evidence import gather_evidence, is_any_within, pace_m_s, to_offsets_m
from model.forecast.history import History
from model.forecast.leads import LEADS_S, Sketch
from model.forecast.motion import Motion
from model.forecast.network import AnalogNetwork

MIN_ODDS = 0.01  # of an analog that can be said to support a forecast
NEARBY_M = 3000.0  # with no passage this near, the history knows nothing of the water


class Advice(NamedTuple):
    sketch: Sketch
    found: Ints  # (n, analogs)
    has_history: Mask
    ways_m: Floats  # (n, 2, leads, analogs) where each analog would take the vessel
    odds: Floats32  # (n, leads, analogs) that it goes that way


@dataclass(frozen=True)
class Analogs:
    history: History
    network: AnalogNetwork

    def advise(self, motion: Motion, vessels: Ints, blind_s: Floats) -> Advice:
        found = self.history.find(motion, vessels, blind_s)
        evidence = gather_evidence(self.history, motion, vessels, blind_s, found)
        with torch.inference_mode():
            deviations, log_spreads, ways, log_odds = (
                a.numpy() for a in self.network(*map(torch.from_numpy, evidence))
            )
        scale_m = pace_m_s(motion)[:, None] * LEADS_S
        reckoned_m = motion.velocity[:, :, None] * LEADS_S
        return Advice(
            sketch=Sketch(to_offsets_m(motion, deviations), np.exp(log_spreads) * scale_m),
            found=found,
            has_history=is_any_within(evidence, NEARBY_M),
            ways_m=ways * scale_m[:, None, :, None] + reckoned_m[..., None],
            odds=np.exp(log_odds),
        )

    def voyages(self, advice: Advice, leads: Ints) -> list[list[int]]:
        """For each vessel, the voyages of its analogs, from the one with the best odds at its lead."""
        rows, voyage = np.arange(len(leads)), self.history.states.voyage
        odds = advice.odds[rows, leads]
        order = rows[:, None], (-odds).argsort(axis=1)
        ranked = np.where((advice.found >= 0) & (odds > MIN_ODDS), voyage[advice.found % len(voyage)], -1)[
            order
        ]
        return [[number for number in dict.fromkeys(row) if number >= 0] for row in ranked.tolist()]
