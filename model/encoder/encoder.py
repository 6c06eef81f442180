"""A trained encoder: tracks in, vectors out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from model import deadline
from model.arrays import Floats32
from model.encoder.config import EncoderConfig
from model.encoder.graphs import GraphBuilder
from model.encoder.network import Network
from model.encoder.region import Region
from model.tracks.trajectory import Points

BATCH = 128


@dataclass(frozen=True)
class Encoder:
    graphs: GraphBuilder
    network: Network

    @torch.inference_mode()
    def embed(self, tracks: Sequence[Points]) -> Floats32:
        """(tracks, out_channels). A track's vector does not depend on the others."""
        vectors = np.empty((len(tracks), self.graphs.config.out_channels), np.float32)
        for start in range(0, len(tracks), BATCH):
            deadline.current.get().check()
            batch = self.graphs(tracks[start : start + BATCH])
            vectors[start : start + BATCH] = self.network(batch).cpu().numpy()
        return vectors

    def dump(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        """Settings that JSON can hold, and named arrays."""
        tensors = {name: tensor.cpu().numpy() for name, tensor in self.network.state_dict().items()}
        tensors |= {"region": self.graphs.region.keys, "codebook": self.graphs.codebook}
        return asdict(self.graphs.config) | {"cell_deg": self.graphs.region.cell_deg}, tensors

    @classmethod
    def load(cls, settings: dict[str, Any], tensors: dict[str, NDArray[Any]]) -> Self:
        config = replace(EncoderConfig(**settings), place_scales=tuple(settings["place_scales"]))
        network = Network(config, torch.empty(tensors["cell_vectors"].shape))
        network.load_state_dict({name: torch.tensor(tensors[name]) for name in network.state_dict()})
        region = Region(settings["cell_deg"], tensors["region"])
        return cls(GraphBuilder(config, region, tensors["codebook"]), network.eval())
