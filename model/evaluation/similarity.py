"""The experiments of the CLAIS paper's section 4, and one of likeness."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from model.encoder.augmentation import Damage
from model.encoder.config import PAPER, PAPER_CELL_DEG, EncoderConfig
from model.encoder.training import train
from model.errors import TooLittleDataError
from model.evaluation.neighbours import Likeness, Neighbours
from model.evaluation.twins import Figures, SearchMethod, Twins, by_encoder, by_measure, by_shared_cells
from model.progress import Progress
from model.tracks.trajectory import Points

MIN_TRACKS, MAX_TRACKS = 50, 10_000
MAX_POINTS = 4_000  # Table 2
SWEEP_TRACKS, SWEEP_QUERIES = 1_000, 100  # section 4.5
SHARES = (0.1, 0.2, 0.3, 0.5, 0.7)
DISTORTIONS = (1, 2, 3, 5, 8)
SWEEPS = {
    "position_ratio": SHARES,
    "position_distort": DISTORTIONS,
    "position_loss": SHARES,
    "segment_ratio": SHARES,
    "segment_distort": DISTORTIONS,
}
CELLS_DEG = (0.001, 0.0015, 0.002, 0.0025, 0.003, 0.004, 0.005)  # Table 5
TRAINED_CELLS_DEG = (0.001, 0.0025, 0.005)  # its ends and its middle
SWEEP_BATCH_SIZE = 128  # eight steps an epoch where the paper has one, so that few epochs go far
TABLE_4_STEP = 2_000
PICTURE_TRACKS, PICTURE_MATCHES = 500, 5  # section 4.7


class Experiments:
    """The first tracks are the queries, and no encoder sees them in training."""

    def __init__(self, tracks: Sequence[Points], queries: int, seed: int, progress: Progress) -> None:
        if len(tracks) < MIN_TRACKS:
            raise TooLittleDataError(
                f"The experiments need {MIN_TRACKS} trajectories, and {len(tracks)} are long enough. "
                "Load more with `clais ingest`, or lower --min-points."
            )
        self.tracks, self.seed, self.progress = tracks[:MAX_TRACKS], seed, progress
        self.queries = min(queries, len(self.tracks) // 5)
        self.twins = Twins.of(self.tracks, self.queries, Damage(), np.random.default_rng(seed))

    def methods(self, effort: float, cell_deg: float) -> dict[str, SearchMethod]:
        paper = replace(PAPER, cell_deg=cell_deg).scaled(effort)
        return {
            "Fréchet": by_measure("frechet"),
            "Hausdorff": by_measure("hausdorff"),
            "DTW": by_measure("dtw"),
            "LCSS": by_measure("lcss"),
            "EDR": by_measure("edr"),
            "shared cells": by_shared_cells(cell_deg),
            "LSTM encoder": self._trained("LSTM encoder", replace(paper, network="lstm")),
            "CLAIS (paper)": self._trained("CLAIS (paper)", paper),
            "embedding": self._trained("embedding", EncoderConfig().scaled(effort)),
            "route": by_measure("route"),
        }

    def by_size(self, methods: dict[str, SearchMethod]) -> Iterator[tuple[str, int, Figures]]:
        """Table 4, at those of its sizes that there are tracks for, and with all the tracks."""
        sizes = [*range(TABLE_4_STEP, len(self.tracks), TABLE_4_STEP), len(self.tracks)]
        for done, (name, method) in enumerate(methods.items(), start=1):
            for size, figures in zip(sizes, self.twins.figures(method, sizes), strict=True):
                yield name, size, figures
            self.progress("Database sizes", done, len(methods))

    def by_likeness(self, methods: dict[str, SearchMethod]) -> Iterator[tuple[str, Likeness]]:
        neighbours = Neighbours(self.tracks[: self.queries], self.tracks[self.queries :])
        for done, (name, method) in enumerate(methods.items(), start=1):
            yield name, neighbours.figures(method)
            self.progress("Real neighbours", done, len(methods))

    def by_damage(
        self, methods: dict[str, SearchMethod], parameter: str
    ) -> Iterator[tuple[str, float, Figures]]:
        """One of Figures 7 to 11."""
        tracks, queries = self.tracks[:SWEEP_TRACKS], min(self.queries, SWEEP_QUERIES)
        for done, value in enumerate(SWEEPS[parameter], start=1):
            damage = replace(Damage(), **{parameter: value})  # type: ignore[arg-type]
            twins = Twins.of(tracks, queries, damage, np.random.default_rng(self.seed))
            for name, method in methods.items():
                yield name, value, twins.figures(method, [len(tracks)])[0]
            self.progress(f"Varying {parameter}", done, len(SWEEPS[parameter]))

    def by_cell(self, epochs: int) -> Iterator[tuple[str, float, Figures]]:
        """Table 5, with short trainings. For one in full, give `methods` the cell size."""
        config = replace(
            PAPER, epochs=epochs, batch_size=SWEEP_BATCH_SIZE, max_steps=sys.maxsize, max_cells=sys.maxsize
        )
        for cell_deg in CELLS_DEG:
            methods = {"shared cells": by_shared_cells(cell_deg)}
            own = replace(config, cell_deg=cell_deg)
            if cell_deg in TRAINED_CELLS_DEG:
                methods["CLAIS (paper)"] = self._trained(f"{cell_deg}° cells", own)
            if cell_deg == PAPER_CELL_DEG:
                methods["LSTM encoder"] = self._trained("LSTM encoder", replace(own, network="lstm"))
            for name, method in methods.items():
                yield name, cell_deg, self.twins.figures(method, [len(self.tracks)])[0]

    def top_matches(self, method: SearchMethod, query: int) -> list[Points]:
        """One panel of Figure 12."""
        others = [track for i, track in enumerate(self.tracks[:PICTURE_TRACKS]) if i != query]
        return [others[i] for i in method(others)(self.tracks[query], PICTURE_MATCHES)]

    def _trained(self, name: str, config: EncoderConfig) -> SearchMethod:
        def progress(stage: str, done: float, total: float) -> None:
            self.progress(f"{name}: {stage.lower()}", done, total)

        return by_encoder(train(self.twins.clean[self.queries :], config, self.seed, progress))
