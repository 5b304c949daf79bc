"""Intensity registration by gradient descent, for building group means."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from cochlearct.geometry import affine
from cochlearct.resampling import regrid, sample, tensor
from cochlearct.volume import Grid

Cost = Callable[[torch.Tensor], torch.Tensor]
"""The mismatch when the reference's points are moved to the given places."""


@dataclass(frozen=True, eq=False)
class Deformation:
    """Takes points of a reference into a scan: a smooth shift on a control grid, then a matrix."""

    matrix: np.ndarray
    controls: Grid
    shift: torch.Tensor  # (3, k, j, i)

    def __call__(self, points: torch.Tensor) -> torch.Tensor:
        matrix = tensor(self.matrix)
        return (points + sample(self.shift, self.controls, points).movedim(0, -1)) @ matrix[:3, :3].T + matrix[:3, 3]


def correlation(a: torch.Tensor, b: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    weights = weights / weights.sum()
    a, b = a - (weights * a).sum(), b - (weights * b).sum()
    return (weights * a * b).sum() / ((weights * a * a).sum() * (weights * b * b).sum()).sqrt()


def fit_affine(cost: Cost, points: torch.Tensor, start: np.ndarray, *, stiffness: float, steps: int = 80) -> np.ndarray:
    """Improve the matrix `start`. `stiffness` penalises stretch and shear, and leaves rotation free."""
    centre, matrix = points.mean(0), tensor(start)
    radius = (points - centre).norm(dim=1).mean()
    change = torch.zeros(3, 4, requires_grad=True)
    optimiser = torch.optim.Adam([change], 0.15)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, steps)
    for _ in range(steps):
        linear = torch.eye(3) + change[:, :3] / radius
        moved = (points - centre) @ linear.T + centre + change[:, 3]
        strain = (linear.T @ linear - torch.eye(3)).square().sum()
        optimiser.zero_grad()
        (cost(moved @ matrix[:3, :3].T + matrix[:3, 3]) + stiffness * strain).backward()
        optimiser.step()
        schedule.step()
    linear = torch.eye(3) + change.detach()[:, :3] / radius
    return start @ affine(linear.numpy(), (centre - linear @ centre + change.detach()[:, 3]).numpy())


def fit_deformation(
    cost: Cost, points: torch.Tensor, matrix: np.ndarray, field: Grid, *, spacing_mm: float, stiffness: float
) -> Deformation:
    """Add a smooth shift to `matrix`, first on a control grid twice as coarse."""
    result = Deformation(matrix, field, torch.zeros(3, *field.shape))
    for control_mm in (2 * spacing_mm, spacing_mm):
        shape = np.ceil(np.array(field.shape) * field.spacing_mm[::-1] / control_mm).astype(int) + 2
        controls = Grid.around(field.centre, tuple(shape), control_mm)
        shift = regrid(result.shift, result.controls, controls).requires_grad_()
        optimiser = torch.optim.Adam([shift], control_mm / 40, eps=1e-5)
        for _ in range(40):
            roughness = torch.stack([(shift.diff(dim=axis) / control_mm).square().mean() for axis in (1, 2, 3)]).sum()
            optimiser.zero_grad()
            (cost(Deformation(matrix, controls, shift)(points)) + stiffness * roughness).backward()
            optimiser.step()
        result = Deformation(matrix, controls, shift.detach())
    return result
