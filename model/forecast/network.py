"""The default forecaster's network: it weighs a vessel's analogs, and corrects what they suggest.

It never sees a position, only motion and analogs in the vessel's own frame. The geography is in the history,
so what is learned in a busy harbour also holds in a creek that two boats have used.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from model.forecast.calibration import COVERAGE
from model.forecast.evidence import ANALOG_SIZE, FORM_COUNT, MOORED, OWN_SIZE, PRESENT, READINGS
from model.forecast.leads import LEAD_COUNT

ANALOG_CHANNELS, TRUNK_CHANNELS = 64, 256  # what two cores can train in the time; wider gains little
HEADS = 2
OUTPUTS = (2, 1, 1, FORM_COUNT)  # at each lead: a shift, trust in the analogs, a spread, a blend of forms
NEVER = -1e4  # a logit that softmax turns into 0
SIDE_LOSS = 0.01  # weight of the spread and the odds: they must not bend the forecast


class Outlook(NamedTuple):
    deviations: Tensor  # (n, leads, 2) the forecast
    log_spreads: Tensor  # (n, leads) of the circle that holds the truth nine times in ten, as a deviation
    ways: Tensor  # (n, 2, leads, analogs) the best reading of each analog
    log_odds: Tensor  # (n, leads, analogs) that the vessel goes that way


class AnalogNetwork(nn.Module):
    def __init__(self, channels: int = ANALOG_CHANNELS, trunk: int = TRUNK_CHANNELS) -> None:
        super().__init__()
        self.own = nn.Linear(OWN_SIZE, channels)
        self.own_to_analogs = nn.Linear(channels, channels)
        self.analog = nn.Linear(ANALOG_SIZE, channels)
        self.deeper = nn.Linear(channels, channels)
        self.consensus = nn.Linear((1 + HEADS) * channels, channels)
        self.reconsider = nn.Linear(channels, channels)
        self.trunk = nn.Linear(OWN_SIZE + 2 * channels + 3 * LEAD_COUNT, trunk)
        self.trunk_deeper = nn.Linear(trunk, trunk)
        # Outputs start at 0: all analogs count alike, and nothing is corrected.
        self.out_attention = nn.Parameter(torch.zeros(HEADS, channels))
        self.out_votes = nn.Parameter(torch.zeros(LEAD_COUNT * (READINGS + 1), channels))
        self.out = nn.Linear(trunk, LEAD_COUNT * sum(OUTPUTS))
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def forward(self, own: Tensor, forms: Tensor, analogs: Tensor, paths: Tensor, known: Tensor) -> Outlook:
        n, count, _ = analogs.shape

        # Look at each analog beside the vessel, and then again in the light of all the others.
        vessel = silu(self.own(own))  # (n, channels)
        each = silu(self.analog(analogs) + self.own_to_analogs(vessel)[:, None])  # (n, count, channels)
        each = silu(self.deeper(each))
        attention = (self.out_attention @ each.mT + NEVER * (1 - analogs[:, None, :, PRESENT])).softmax(-1)
        consensus = self.consensus(torch.cat([vessel, (attention @ each).flatten(1)], 1))
        each = each + silu(self.reconsider(each) + consensus[:, None])

        # Each lead has its own vote among the readings of the analogs that last that long.
        votes = (self.out_votes @ each.mT).reshape(n, LEAD_COUNT, -1)
        votes, odds = torch.split(votes, [READINGS * count, count], -1)
        unknown = NEVER * (1 - known)
        weights = (votes + unknown).softmax(-1)  # (n, leads, READINGS * count)
        weighted = weights[:, None] * paths
        mean = weighted.sum(-1)  # (n, 2, leads)
        by_analog = weights.view(n, LEAD_COUNT, READINGS, count).sum(2)
        ways = weighted.detach().view(n, 2, LEAD_COUNT, READINGS, count).sum(3)
        ways = ways / (by_analog.detach()[:, None] + 1e-30)
        scatter = (by_analog[:, None] * (ways - mean[..., None]).abs()).sum((1, 3)).detach()  # (n, leads)
        chosen = (by_analog.mean(1, keepdim=True) @ each)[:, 0]

        suggested = torch.cat([mean.flatten(1), scatter], 1)
        suggested = 2 * suggested * (suggested.abs() + 0.01).rsqrt()
        hidden = silu(self.trunk(torch.cat([own, silu(consensus), chosen, suggested], 1)))
        hidden = hidden + silu(self.trunk_deeper(hidden))
        shift, trust, log_spreads, blend = self.out(hidden).view(n, LEAD_COUNT, -1).split(OUTPUTS, -1)
        deviations = (trust + 1).sigmoid() * mean.mT + 0.1 * blend @ forms + 0.03 * shift
        log_odds = (odds + unknown[..., :count]).log_softmax(-1)
        return Outlook(deviations * (1 - own[:, MOORED, None, None]), log_spreads[..., 0] - 1, ways, log_odds)


def loss_of(outlook: Outlook, truth: Tensor, importance: Tensor) -> Tensor:
    """`truth` is (n, leads, 2) deviations, and `importance` is (n, leads), 0 where the truth is unknown.

    The forecast minimises distance, not its square, so at a fork it takes the likelier branch rather than
    the middle. The spread is a quantile, and the odds are a mixture's weights.
    """
    error = ((outlook.deviations - truth).square().sum(-1) + 1e-6).sqrt()
    beyond = (error.detach() + 0.003).log() - outlook.log_spreads
    pinball = torch.maximum(COVERAGE * beyond, (COVERAGE - 1) * beyond)
    misses = (outlook.ways - truth.mT[..., None]).abs().sum(1)  # (n, leads, analogs)
    likelihood = ((outlook.log_odds - misses / 0.1).exp().sum(-1) + 1e-3).log()
    return (importance * (error + SIDE_LOSS * (5 * pinball - likelihood))).sum() / importance.sum()
