"""The Muon optimiser (Jordan et al. 2024) for convolutions; torch's own takes only matrices."""

from __future__ import annotations

from collections.abc import Iterable

import torch

from cochlearct.networks.devices import mixed_precision


def _orthogonalised(matrix: torch.Tensor) -> torch.Tensor:
    """Bring every singular value of a wide matrix near 1, by Newton-Schulz steps."""
    x = matrix / (matrix.norm() + 1e-12)
    with mixed_precision(matrix.device, training=True, cpu_too=True):
        for _ in range(5):
            gram = x @ x.T
            x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.float()


class Muon(torch.optim.Optimizer):
    """Momentum whose every direction gets the same step. `rate` is the step's RMS as a share of the weights'."""

    def __init__(self, kernels: Iterable[torch.Tensor], rate: float, momentum: float = 0.93) -> None:
        super().__init__(kernels, {"lr": rate, "momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for kernel in group["params"]:
                average = self.state[kernel].setdefault("average", torch.zeros_like(kernel))
                average.lerp_(kernel.grad, 1 - group["momentum"])
                step = _orthogonalised(kernel.grad.lerp(average, group["momentum"]).flatten(1)).view(kernel.shape)
                size = kernel.norm()
                kernel.sub_(step * (group["lr"] * size / step.norm().clamp(min=1e-12)))
                kernel.mul_(size / kernel.norm())  # keeping the norm does the work of weight decay
