import torch
from torch import nn

from model.fitting import Soap, adam, fit
from model.progress import quiet


def error_after(kind):
    """Of a regression on inputs that are nearly copies of each other."""
    torch.manual_seed(0)
    hidden = torch.randn(500, 8)
    inputs, targets, layer = hidden @ (1 + 0.1 * torch.randn(8, 8)), 0.1 * hidden[:, :3], nn.Linear(8, 3)

    def loss():
        return (layer(inputs.to(layer.weight.device)).cpu() - targets).square().mean()

    fit(layer, kind, [()] * 800, 800, loss, "", quiet)
    return loss().item()


def test_soap_learns_from_correlated_features_faster_than_adam():
    assert error_after(Soap) < 0.7 * error_after(adam)
