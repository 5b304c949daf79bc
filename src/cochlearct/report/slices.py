"""Planes through an ear, and what a scan shows on them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import map_coordinates

from cochlearct.anatomy.shape import Cochlea, faces
from cochlearct.volume import Volume

_PIXEL_MM = 0.1


@dataclass(frozen=True, eq=False)
class Plane:
    title: str
    origin: np.ndarray
    right: np.ndarray
    up: np.ndarray
    half_mm: float = 9.0
    edges: tuple[str, ...] = ()
    """What lies at the picture's left, right, top and bottom, where the plane is one of the scanner's."""

    def local(self, points: np.ndarray) -> np.ndarray:
        """Right, up and towards the viewer."""
        return (points - self.origin) @ np.c_[self.right, self.up, np.cross(self.right, self.up)]

    def values(self, volume: Volume, depths_mm: np.ndarray | None = None) -> np.ndarray:
        """A slice, bottom row first; or the brightest of the slices at those depths. NaN beyond the scan."""
        count = min(round(2 * self.half_mm / _PIXEL_MM), 140)
        steps = (np.arange(count) + 0.5) / count * 2 * self.half_mm - self.half_mm
        flat = self.origin + steps[:, None, None] * self.up + steps[:, None] * self.right
        points = flat + np.reshape(0 if depths_mm is None else depths_mm, (-1, 1, 1, 1)) * np.cross(self.right, self.up)
        block = volume.crop(points[:, :: count - 1, :: count - 1], 1)
        index = np.moveaxis(block.grid.index(points)[..., ::-1], -1, 0)
        return np.fmax.reduce(map_coordinates(block.array.astype(np.float32), index, order=1, cval=np.nan))


def axial(centre: np.ndarray) -> Plane:
    return Plane("Axial", centre, np.array([1.0, 0, 0]), np.array([0, -1.0, 0]), edges=("R", "L", "A", "P"))


def coronal(centre: np.ndarray) -> Plane:
    return Plane("Coronal", centre, np.array([1.0, 0, 0]), np.array([0, 0, 1.0]), edges=("R", "L", "S", "I"))


def basal_turn(cochlea: Cochlea) -> Plane:
    """The cochlear view, from the apex and never mirrored: a right cochlea winds anticlockwise."""
    x, y, z, base = cochlea.frame[:3].T
    return Plane("Basal turn", base + x - 0.3 * z, np.cross(-y, z), -y, 7.0)


def mid_modiolar(cochlea: Cochlea) -> Plane:
    """Through 90 and 270 degrees, where it cuts the duct squarely, with the apex up."""
    _, y, z, _ = cochlea.frame[:3].T
    return Plane("Mid-modiolar", cochlea.centre, y, z, 6.0)


def along_contacts(positions: np.ndarray) -> Plane:
    """The plane that fits the contacts best, seen from the front and as upright as it goes."""
    normal = np.linalg.svd(positions - positions.mean(0))[2][-1]
    normal = normal if normal[1] < 0 else -normal
    right = np.cross((0, 0, 1) if abs(normal[2]) < 0.9 else (0, -1, 0), normal)
    right /= np.linalg.norm(right)
    return Plane("Plane of the array", positions.mean(0), right, np.cross(normal, right))


def cuts(tube: np.ndarray, plane: Plane) -> np.ndarray:
    """The line segments, shaped (segments, 2, 2), in which the plane cuts one of `Cochlea.tubes`."""
    corners = plane.local(tube.reshape(-1, 3))[faces(len(tube))]
    ends = np.roll(corners, -1, axis=1)
    crosses = (corners[..., 2] > 0) != (ends[..., 2] > 0)
    first, second = corners[crosses], ends[crosses]
    share = first[:, 2:] / (first[:, 2:] - second[:, 2:])
    return (first + share * (second - first))[:, :2].reshape(-1, 2, 2)
