"""The cochlear duct as radial sections: for each angle, outlines in distance from the axis and height."""

from __future__ import annotations

import numpy as np

from cochlearct.anatomy.shape import Cochlea
from cochlearct.geometry import transform

FAR_MM = 1.5
"""No error of the fitted walls leaves a contact of the duct this far outside them."""
HOOK_DEG = 45.0
"""Up to here the duct widens towards the windows, and a surgeon opens it."""
_GANGLION_INSET_MM = 0.25  # Rosenthal's canal, behind the inner wall [recalled, working value]


class Duct:
    """Points are in the cochlear frame, where either ear is a right one."""

    def __init__(self, cochlea: Cochlea) -> None:
        self.frame = cochlea.frame
        self._inverse = np.linalg.inv(self.frame)
        self.window, self.vestibule = (self.local(cochlea.point(name)) for name in ("round_window", "vestibule"))
        rings = self.local(np.stack(cochlea.tubes[:2], axis=1))
        x, y, _ = rings.mean((1, 2)).T
        self.angle_deg = np.maximum.accumulate(np.degrees(np.unwrap(np.arctan2(y, x))))
        self._outlines = polar(rings)[1]

    def local(self, points: np.ndarray) -> np.ndarray:
        return transform(self._inverse, points)

    def sections(self, angle_deg: np.ndarray) -> np.ndarray:
        """Shaped (..., scala, vertex, 2). Beyond an end, the last section carries on."""
        ring = np.interp(angle_deg, self.angle_deg, np.arange(len(self.angle_deg)))
        before = np.minimum(ring.astype(int), len(self.angle_deg) - 2)
        share = (ring - before)[..., None, None, None]
        return (1 - share) * self._outlines[before] + share * self._outlines[before + 1]

    def beyond_walls_mm(self, points: np.ndarray, angle_deg: np.ndarray) -> np.ndarray:
        """How far points at these angles lie outside each scala, shaped (..., scala); negative inside."""
        corners = self.sections(angle_deg) - polar(points)[1][..., None, None, :]
        sides = np.roll(corners, -1, axis=-2) - corners
        along = (-(corners * sides).sum(-1) / np.maximum((sides**2).sum(-1), 1e-12)).clip(0, 1)
        distance = np.linalg.norm(corners + along[..., None] * sides, axis=-1).min(-1)
        swept = corners[..., 0] * sides[..., 1] - corners[..., 1] * sides[..., 0]
        winding = np.arctan2(swept, (corners * (corners + sides)).sum(-1)).sum(-1)
        return np.where(np.abs(winding) > np.pi, -distance, distance)

    def gap_mm(self, points: np.ndarray, angle_deg: np.ndarray) -> np.ndarray:
        """How far they lie outside the duct, which ends at the round window and the apex; negative inside."""
        wall = self.beyond_walls_mm(points, angle_deg).min(-1)
        end = np.radians(np.maximum(-angle_deg, angle_deg - self.angle_deg[-1])) * polar(points)[1][..., 0]
        return np.where((wall > 0) & (end > 0), np.hypot(wall, end), np.maximum(wall, end))

    def lateral_wall(self, angle_deg: np.ndarray, inset_mm: float = 0.0) -> np.ndarray:
        return self._line(angle_deg, self.sections(angle_deg)[..., 0].max((-1, -2)) - inset_mm)

    def inner_wall(self, angle_deg: np.ndarray, inset_mm: float = 0.0) -> np.ndarray:
        radius = self.sections(angle_deg)[..., 0].min((-1, -2))
        return self._line(angle_deg, np.maximum(radius - inset_mm, radius / 2))

    def middle(self, angle_deg: np.ndarray) -> np.ndarray:
        return self._line(angle_deg, self.sections(angle_deg)[..., 0, :, 0].mean(-1))

    def ganglion(self, angle_deg: np.ndarray) -> np.ndarray:
        return self.inner_wall(angle_deg, _GANGLION_INSET_MM)

    def _line(self, angle_deg: np.ndarray, radius: np.ndarray) -> np.ndarray:
        """At the level of the middle of the scala tympani."""
        angle, z = np.radians(angle_deg), self.sections(angle_deg)[..., 0, :, 1].mean(-1)
        return np.stack([radius * np.cos(angle), radius * np.sin(angle), z], -1)


def polar(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The azimuth, from -180 to 180 degrees, and the distance from the axis beside the height."""
    x, y, z = np.moveaxis(points, -1, 0)
    return np.degrees(np.arctan2(y, x)), np.stack([np.hypot(x, y), z], -1)
