"""A trained forecaster as JSON and named arrays."""

from collections import defaultdict
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from model.errors import UserError
from model.forecast.analogs import Analogs
from model.forecast.forecaster import Forecaster
from model.forecast.history import States, index_history
from model.forecast.methods import Method
from model.forecast.network import AnalogNetwork
from model.forecast.recurrent import RecurrentConfig, RecurrentNetwork

LAYOUT = 1  # raise it with any change to the evidence or the networks


def dump(forecaster: Forecaster) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    assert forecaster.analogs, "an untrained forecaster has nothing to save"
    config = {
        "layout": LAYOUT,
        "recurrents": [asdict(network.config) for network in forecaster.recurrents.values()],
        "voyage_ids": forecaster.voyage_ids,
        "vessel_ids": forecaster.vessel_ids,
    }
    networks: dict[Method, torch.nn.Module] = {"analogs": forecaster.analogs.network, **forecaster.recurrents}
    groups: dict[str, Any] = {
        "states": forecaster.analogs.history.states._asdict(),
        "factors": forecaster.factors,
        "forks": {"powers": forecaster.fork_powers},
    }
    groups |= {
        name: {key: a.numpy() for key, a in net.state_dict().items()} for name, net in networks.items()
    }
    return config, {f"{name}/{key}": array for name, group in groups.items() for key, array in group.items()}


def restore(config: dict[str, Any], tensors: dict[str, NDArray[Any]]) -> Forecaster:
    if config["layout"] != LAYOUT:
        raise UserError("The forecaster was trained by another version of clais. Run `clais train` again.")
    groups: dict[str, Any] = defaultdict(dict)
    for path, array in tensors.items():
        name, key = path.split("/")
        groups[name][key] = np.require(array, requirements=["W", "A"])
    network = AnalogNetwork()
    recurrents = {own["cell"]: RecurrentNetwork(RecurrentConfig(**own)) for own in config["recurrents"]}
    for name, each in {"analogs": network, **recurrents}.items():
        each.eval().load_state_dict({key: torch.from_numpy(array) for key, array in groups[name].items()})
    analogs = Analogs(index_history(States(**groups["states"])), network)
    calibration = groups["factors"], groups["forks"].get("powers", Forecaster().fork_powers)
    return Forecaster(analogs, recurrents, *calibration, config["voyage_ids"], config["vessel_ids"])
