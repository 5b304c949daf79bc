"""A cochlea as one array of vertices, each of which means the same place in every ear."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cochlearct.geometry import affine

ANGLES_DEG = np.arange(-7.5, 900.1, 7.5)
"""The mean cochlea's angle from the round window at each ring of a scala."""
RING = 20
"""Vertices a ring. The first points away from the axis, and the sixth towards the apex."""
MODIOLUS_RINGS = 14
POINTS = ("round_window", "base", "apex", "oval_window", "vestibule")
"""`base` is the centre of the basal turn, on the axis."""
STRUCTURES = ("scala_tympani", "scala_vestibuli", "modiolus")

_ENDS = np.cumsum([len(ANGLES_DEG) * RING, len(ANGLES_DEG) * RING, MODIOLUS_RINGS * RING])


@dataclass(frozen=True, eq=False)
class Cochlea:
    """Three tubes, each a stack of rings from base to apex, then the `POINTS`."""

    vertices: np.ndarray

    @property
    def tubes(self) -> list[np.ndarray]:
        """The `STRUCTURES`, each shaped (rings, `RING`, 3)."""
        return [part.reshape(-1, RING, 3) for part in np.split(self.vertices, _ENDS)[:3]]

    @property
    def surface(self) -> np.ndarray:
        return self.vertices[: _ENDS[-1]]

    def point(self, name: str) -> np.ndarray:
        return self.vertices[_ENDS[-1] + POINTS.index(name)]

    @property
    def axis(self) -> np.ndarray:
        """The unit vector along the modiolus, towards the apex."""
        axis = self.point("apex") - self.point("base")
        return axis / np.linalg.norm(axis)

    @property
    def frame(self) -> np.ndarray:
        """From the cochlear frame to space: origin at `base`, z on the axis, x to the round window, y at 90 degrees."""
        base, z = self.point("base"), self.axis
        y = np.cross(z, self.point("round_window") - base)
        y /= np.linalg.norm(y)
        quarter_turn = self.tubes[0][np.searchsorted(ANGLES_DEG, 90)].mean(0) - base
        return affine(np.c_[np.cross(y, z), y * np.sign(y @ quarter_turn), z], base)

    @property
    def centre(self) -> np.ndarray:
        """The `cochlear_labyrinth` landmark: halfway from the base of the modiolus to the apex."""
        return self.point("base") + 0.48 * (self.point("apex") - self.point("base"))
