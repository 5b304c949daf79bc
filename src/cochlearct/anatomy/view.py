"""The image that a shape is fitted to, and what the mean labyrinth would look like in it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from cochlearct.anatomy.model import ShapeModel
from cochlearct.filters import blur
from cochlearct.intensity import GreyScale
from cochlearct.resampling import regrid, sample, tensor
from cochlearct.restoring.patch import cut_patch, patch_grid
from cochlearct.volume import Grid, Volume

Blur = tuple[float, float]
"""A scan's blur beyond the mean labyrinth's own: the standard deviation in mm within slices, and across them."""

_SPACING_MM, _SIZE = 0.3, 80
_MEAN_SPACING_MM, _MEAN_SHAPE = 0.25, (60, 60, 60)
_BRIGHTEST_HU = 3500.0


class View:
    """An image around a cochlea in HU, on a fine grid along the scanner's axes.

    `field` is the grid of the scan as acquired, which for a synthetic image is not the image's own.
    """

    def __init__(self, image: Volume, scale: GreyScale, centre: np.ndarray, field: Grid) -> None:
        axes = patch_grid(field, centre).affine[:3, :3]
        self.axes = axes / np.linalg.norm(axes, axis=0)
        self.grid, self.field = Grid.around(centre, (_SIZE,) * 3, _SPACING_MM, self.axes), field
        self.hu = cut_patch(image, self.grid, scale).clamp(max=_BRIGHTEST_HU)
        thickest = field.affine[:3, np.argmax(field.spacing_mm + np.array([0, 0, 1e-3]))]
        self._across_slices = np.arange(3) == np.abs(thickest @ self.axes).argmax()

    def at(self, points: np.ndarray) -> np.ndarray:
        return sample(self.hu, self.grid, tensor(points)).numpy()

    def layers(self, blur_mm: float, lumen: np.ndarray) -> torch.Tensor:
        """Value, then gradient along the grid's axes. Air is raised to the `lumen`'s level, as in the mean."""
        darkest = float(np.percentile(self.at(lumen), 35))
        floor_hu = darkest - 100 if darkest < -300 else -50  # a dried specimen's lumen is itself air
        hu = blur(self.hu.clamp(min=floor_hu), blur_mm / _SPACING_MM)
        return torch.stack([hu, *torch.gradient(hu, spacing=_SPACING_MM)[::-1]])

    def expected(self, model: ShapeModel, pose: np.ndarray, points: np.ndarray, blurs: Sequence[Blur]) -> np.ndarray:
        """For each blur, what the scanner would show at points of the mean labyrinth in this pose."""
        spacing_mm = max(_MEAN_SPACING_MM, (np.ptp(points, axis=0).max() + 3) / _MEAN_SHAPE[0])
        centre = (points.min(0) + points.max(0)) / 2
        turned = Grid.around(centre, _MEAN_SHAPE, spacing_mm, np.linalg.solve(pose[:3, :3], self.axes))
        image = regrid(model.image, model.image_grid, turned)
        blurred = [blur(image, np.where(self._across_slices, across, within) / spacing_mm) for within, across in blurs]
        return sample(torch.stack(blurred), turned, tensor(points)).numpy().astype(float)
