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
        window, base, apex = (self.point(name) for name in POINTS[:3])
        quarter_turn = self.tubes[0][np.searchsorted(ANGLES_DEG, 90)].mean(0) - base
        return frame_through(window, base, apex, mirrored=bool(np.cross(self.axis, window - base) @ quarter_turn < 0))

    @property
    def centre(self) -> np.ndarray:
        return centre_between(self.point("base"), self.point("apex"))


def frame_through(window: np.ndarray, base: np.ndarray, apex: np.ndarray, *, mirrored: bool) -> np.ndarray:
    """The cochlear frame of a right ear, or if `mirrored` a left one."""
    z = (apex - base) / np.linalg.norm(apex - base)
    y = np.cross(z, window - base)
    y /= np.linalg.norm(y)
    return affine(np.c_[np.cross(y, z), -y if mirrored else y, z], base)


def centre_between(base: np.ndarray, apex: np.ndarray) -> np.ndarray:
    """The `cochlear_labyrinth` landmark: halfway from the base of the modiolus to the apex."""
    return base + 0.48 * (apex - base)


def faces(rings: int) -> np.ndarray:
    """The triangles of a tube that is closed at both ends, all wound the same way."""
    here = np.arange(rings * RING).reshape(rings, RING)
    beside = np.roll(here, -1, axis=1)
    sides = np.stack([here[:-1], beside[:-1], here[1:], beside[:-1], beside[1:], here[1:]], -1).reshape(-1, 3)
    cap = np.c_[np.zeros(RING - 2, int), np.arange(1, RING - 1), np.arange(2, RING)]
    return np.concatenate([sides, cap[:, ::-1], cap + here[-1, 0]])
