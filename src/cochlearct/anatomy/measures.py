"""The size of a cochlea, in the consensus cochlear frame (Verbist et al. 2010)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cochlearct.anatomy.shape import Cochlea, faces
from cochlearct.geometry import transform

_ORGAN_OF_CORTI_INSET_MM = 0.5  # from the lateral wall [recalled: Schurzig et al. 2018]


@dataclass(frozen=True)
class Measures:
    a_mm: float
    """From the round window, through the axis, to the lateral wall opposite."""
    b_mm: float
    """The basal turn's width at right angles to A."""
    height_mm: float
    """Along the axis, from the floor of the basal turn to the roof of the apical one."""
    turns: float
    lateral_wall_mm: float
    """From the round window to the apex."""
    duct_length_mm: float
    """The same along the organ of Corti, taken to lie 0.5 mm inside the wall."""
    scala_tympani_mm3: float
    scala_vestibuli_mm3: float


def lateral_wall(cochlea: Cochlea) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Angle from the round window in degrees, distance from the axis and height, at each ring."""
    rings = transform(np.linalg.inv(cochlea.frame), np.concatenate(cochlea.tubes[:2], axis=1))
    radius = np.hypot(rings[..., 0], rings[..., 1])
    outermost = np.exp((radius - radius.max(1, keepdims=True)) / 0.05)  # a soft choice, so the line does not jump
    x, y, z = ((rings * outermost[..., None]).sum(1) / outermost.sum(1, keepdims=True)).T
    return np.degrees(np.unwrap(np.arctan2(y, x))), radius.max(1), z


def _length_mm(angle_deg: np.ndarray, radius: np.ndarray, z: np.ndarray) -> float:
    along = np.radians(np.linspace(0, angle_deg[-1], 60))
    radius, z = (np.interp(along, np.radians(angle_deg), values) for values in (radius, z))
    return float(np.linalg.norm(np.diff([radius * np.cos(along), radius * np.sin(along), z]), axis=0).sum())


def _volume_mm3(rings: np.ndarray) -> float:
    return float(abs(np.linalg.det((rings.reshape(-1, 3) - rings.mean((0, 1)))[faces(len(rings))]).sum()) / 6)


def measure(cochlea: Cochlea) -> Measures:
    angle_deg, radius, z = lateral_wall(cochlea)
    at_90, at_180, at_270 = np.interp((90, 180, 270), angle_deg, radius)
    window = transform(np.linalg.inv(cochlea.frame), cochlea.point("round_window"))
    tympani, vestibuli, _ = cochlea.tubes
    floor = (tympani[(angle_deg > 45) & (angle_deg < 315)] @ cochlea.axis).min(1).mean()
    return Measures(
        a_mm=float(window[0] + at_180),
        b_mm=float(at_90 + at_270),
        height_mm=float((vestibuli @ cochlea.axis).max() - floor),
        turns=float(angle_deg[-1] / 360),
        lateral_wall_mm=_length_mm(angle_deg, radius, z),
        duct_length_mm=_length_mm(angle_deg, radius - _ORGAN_OF_CORTI_INSET_MM, z),
        scala_tympani_mm3=_volume_mm3(tympani),
        scala_vestibuli_mm3=_volume_mm3(vestibuli),
    )
