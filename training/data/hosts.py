"""Find the cochlear frame in each ear of each head, so that a labyrinth or an array can be seated there."""

from __future__ import annotations

import numpy as np
import torch

from cochlearct.anatomy.shape import frame_through
from cochlearct.filters import blur
from cochlearct.geometry import affine, as_right, nearest_rotation
from cochlearct.landmarks import COCHLEA, SIDES
from cochlearct.resampling import positions, sample, tensor
from training.data.heads import Head
from training.data.registration import correlation, fit_affine
from training.data.specimens import FRAME, MeanLabyrinth

_APEX_LPS = np.array([-0.5, -0.72, -0.35])  # a right ear's axis points outward, forward and down
_WINDOW_LPS = np.array([-0.6, 0.65, -0.35])  # and its round window lies outward and behind


def _usual_pose(head: Head, side: str, centre: np.ndarray) -> np.ndarray:
    linear = (as_right(side) @ frame_through(_WINDOW_LPS, np.zeros(3), _APEX_LPS, mirrored=False))[:3, :3]
    across = np.subtract(*head.landmarks[:, COCHLEA])
    if np.isfinite(across).all():
        linear = nearest_rotation(np.c_[across / np.linalg.norm(across) * 100, (0, 1, 0), (0, 0, 1)]) @ linear
    return affine(linear, head.cochlea(side) - linear @ centre)


def find_pose(head: Head, side: str, mean: MeanLabyrinth, centre: np.ndarray) -> np.ndarray:
    """The affine map from the cochlear frame into the head, by correlation with the mean labyrinth."""
    ear, start = head.ears[side], _usual_pose(head, side, centre)
    hu = tensor(ear.array).clamp(0, 2500)  # the mean has fluid for air
    near = (mean.distance < 1.8) & (torch.arange(mean.distance.numel()).reshape(FRAME.shape) % 23 == 0)
    points, label = positions(FRAME)[near], tensor(head.landmarks[SIDES.index(side), COCHLEA])
    at_cochlea = (points - tensor(centre)).norm(dim=1) < 2
    offset = points[at_cochlea].mean(0) - tensor(centre)
    for extra_mm in (0.9, 0.0):
        image = blur(hu, extra_mm / ear.grid.spacing_mm)
        wanted = blur(mean.wet, np.hypot(extra_mm, 0.3 * ear.grid.spacing_mm.mean()) / FRAME.spacing_mm)[near]

        def cost(moved: torch.Tensor, image: torch.Tensor = image, wanted: torch.Tensor = wanted) -> torch.Tensor:
            seen = tensor(ear.grid.depth_mm(moved.detach().numpy()) > 0.5) * (1 + 2 * (points.norm(dim=1) < 6))
            astray_mm = (moved[at_cochlea].mean(0) - label).norm() - offset.norm()
            return 0.05 * (astray_mm - 1).relu() - correlation(sample(image, ear.grid, moved), wanted, seen)

        start = fit_affine(cost, points, start, stiffness=1.0 if extra_mm else 0.4, steps=60)
    return start
