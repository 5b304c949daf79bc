"""Divide the mean labyrinth's lumen into turns, and each turn into its two scalae.

CT shows the outer wall but not the partition. The mean scala tympani of Fröhlich, Schurzig, Rau and Lenarz 2024
(doi 10.1371/journal.pone.0295121, CC BY 4.0) says where each turn lies and how much of it is scala tympani.
"""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from cochlearct.anatomy.shape import ANGLES_DEG, MODIOLUS_RINGS, RING, Cochlea
from cochlearct.resampling import sample, tensor
from training.data.specimens import FRAME, MeanLabyrinth

# Radial sections of that model [read: the authors' CAD model, computed]; past 675 degrees [working values].
_AT_DEG = (0, 22.5, 45, 90, 135, 180, 225, 270, 315, 360, 405, 450, 495, 540, 585, 630, 675, 780, 900)
_INNER_R = (
    4.25,
    2.99,
    2.48,
    2.0,
    1.59,
    1.36,
    1.05,
    0.88,
    0.89,
    0.71,
    0.53,
    0.49,
    0.39,
    0.25,
    0.13,
    0.1,
    0.1,
    0.06,
    0.04,
)
_CENTRE_R = (
    5.3,
    4.15,
    3.5,
    2.9,
    2.49,
    2.26,
    2.01,
    1.84,
    1.78,
    1.52,
    1.33,
    1.26,
    1.1,
    0.92,
    0.79,
    0.76,
    0.73,
    0.65,
    0.5,
)
_CENTRE_Z = (
    0.07,
    0.1,
    -0.11,
    -0.21,
    0.04,
    0.22,
    0.29,
    0.37,
    0.56,
    0.78,
    0.9,
    1.09,
    1.42,
    1.7,
    1.88,
    2.06,
    2.16,
    2.5,
    2.8,
)
_AREA_MM2 = (
    2.18,
    2.5,
    2.18,
    1.79,
    1.56,
    1.48,
    1.51,
    1.41,
    1.3,
    1.19,
    1.21,
    1.19,
    1.01,
    0.9,
    0.84,
    0.83,
    0.81,
    0.6,
    0.3,
)
_DUCT_ABOVE_CENTRE_MM = 0.1  # from that model's z to the middle of both scalae in our frame
_SEPTUM_MM = 0.04
_PIXEL_MM = 0.03
_R, _Z = np.meshgrid(np.arange(0, 7, _PIXEL_MM), np.arange(-2, 3.6, _PIXEL_MM))
_TURN = round(360 / (ANGLES_DEG[1] - ANGLES_DEG[0]))
_AROUND = np.arange(RING) * 2 * np.pi / RING


def _table(values: tuple[float, ...]) -> np.ndarray:
    return np.interp(ANGLES_DEG, _AT_DEG, values)


def _in_space(angle_deg: np.ndarray | float, r: np.ndarray, z: np.ndarray) -> np.ndarray:
    return np.stack([r * np.cos(np.radians(angle_deg)), r * np.sin(np.radians(angle_deg)), z], -1)


def _centroid(region: np.ndarray) -> np.ndarray:
    return np.array([_R[region].mean(), _Z[region].mean()])


def _largest_part(region: np.ndarray) -> np.ndarray:
    """Without the corner of the vestibule that lies within reach of the first turn's end."""
    parts, _ = ndimage.label(region)
    return parts == np.bincount(parts[region]).argmax()


def _ducts(mean: MeanLabyrinth) -> list[np.ndarray]:
    """For each ring, the pixels of its radial section that belong to its turn."""
    lumen = [sample(mean.distance, FRAME, tensor(_in_space(a, _R, _Z))).numpy() < 0 for a in ANGLES_DEG[:_TURN]]
    expected = np.c_[_table(_CENTRE_R), _table(_CENTRE_Z) + _DUCT_ABOVE_CENTRE_MM]
    inner_r = np.where(ANGLES_DEG < 90, 0, 0.85 * _table(_INNER_R))  # in the hook, bone bounds the duct
    reach_mm = np.interp(ANGLES_DEG, (-7.5, 15), (1.5, 1.9))  # at its start the duct opens into the vestibule
    core_r = np.interp(_Z, (0, 0.8, 2.2), (0.85, 0.5, 0.08))  # the porous bone that the masks take in
    centres = expected
    for _ in range(4):
        fading = centres[-1] + np.outer(np.arange(1, 12), (-0.03, 0.08))  # lets the turn below take over gradually
        distances = [np.hypot((_R - r) * 0.8, _Z - z) for r, z in np.concatenate([centres, fading])]
        ducts = []
        for ring, distance in enumerate(distances[: len(centres)]):
            others = [distances[other] for other in (ring - _TURN, ring + _TURN) if 0 <= other < len(distances)]
            duct = lumen[ring % _TURN] & (distance < np.min(others, axis=0) - _SEPTUM_MM) & (distance < reach_mm[ring])
            ducts.append(_largest_part(duct & (np.maximum(inner_r[ring], core_r) < _R)))
        trust = np.interp(ANGLES_DEG, (270, 450), (1, 0.5))[:, None]  # upper turns merge in the masks
        centres = trust * np.array([_centroid(duct) for duct in ducts]) + (1 - trust) * expected
        centres = ndimage.gaussian_filter1d(centres, 1.5, axis=0, mode="nearest")
    return ducts


def _outline(region: np.ndarray) -> np.ndarray:
    """(r, z) of a ring around a region, by rays from its centroid."""
    centre, reach = _centroid(region), np.arange(0, 2, _PIXEL_MM / 2)
    rays = np.c_[np.cos(_AROUND), 0.65 * np.sin(_AROUND)]  # the scalae are wider than they are high
    at = centre + reach[:, None, None] * rays
    inside = ndimage.map_coordinates(
        region.astype(float), [(at[..., 1] - _Z[0, 0]) / _PIXEL_MM, at[..., 0] / _PIXEL_MM], order=1
    )
    return centre + reach[np.argmax(inside < 0.5, axis=0), None] * rays


def _modiolus(ducts: list[np.ndarray]) -> np.ndarray:
    """A cone 4 mm wide at its base [recalled, working value], cut back wherever it would meet a scala."""
    heights = np.linspace(-0.35, 2.3, MODIOLUS_RINGS)
    rows = np.rint((heights - _Z[0, 0]) / _PIXEL_MM).astype(int)
    radii = np.empty((MODIOLUS_RINGS, RING))
    for column, azimuth_deg in enumerate(np.degrees(_AROUND)):
        turns = np.any(ducts[int(np.abs(ANGLES_DEG - azimuth_deg).argmin()) % _TURN :: _TURN], axis=0)
        first_scala = np.where(turns[rows], _R[rows], np.inf).min(1) - _PIXEL_MM
        radii[:, column] = np.minimum.accumulate(np.minimum(first_scala, np.linspace(2.0, 0.1, MODIOLUS_RINGS)))
    radii = np.minimum(radii, ndimage.gaussian_filter(radii, 0.8, mode=("nearest", "wrap"))).clip(0.04)
    return _in_space(np.degrees(_AROUND), radii, np.broadcast_to(heights[:, None], radii.shape))


def mean_cochlea(mean: MeanLabyrinth) -> Cochlea:
    ducts = _ducts(mean)
    # In the hook the partition stands steeply, with the scala tympani on the round window's side.
    tilts = np.radians(np.interp(ANGLES_DEG, (0, 15, 45, 90), (50, 25, 8, 0)))
    outlines = []
    for duct, tilt, area_mm2 in zip(ducts, tilts, _table(_AREA_MM2)):
        height = _Z * np.cos(tilt) - _R * np.sin(tilt)
        share = np.clip(area_mm2 / (duct.sum() * _PIXEL_MM**2), 0.47, 0.6)
        below = height < np.quantile(height[duct], share)
        outlines.append([_outline(duct & below), _outline(duct & ~below)])
    r, z = np.moveaxis(ndimage.gaussian_filter1d(np.array(outlines), 0.8, axis=0, mode="nearest"), -1, 0)
    scalae = _in_space(ANGLES_DEG[:, None, None], r, z).swapaxes(0, 1)
    return Cochlea(np.concatenate([scalae.reshape(-1, 3), _modiolus(ducts).reshape(-1, 3), mean.points]))
