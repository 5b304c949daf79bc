"""Head scans and their landmarks."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import cochlearct
from cochlearct.landmarks import COCHLEA, LANDMARKS, SIDES
from cochlearct.resampling import resample_hu
from cochlearct.volume import Grid, Volume
from training.data import store

_COARSE_MM = 1.5
_EAR_REACH_MM = 41.0


@dataclass(frozen=True, eq=False)
class Head:
    """A labelled scan, which need not hold an ear, in HU."""

    name: str
    subject: str
    coarse: Volume
    """The whole scan at 1.5 mm."""
    ears: dict[str, Volume]
    """The scan's own voxels around each labelled ear."""
    landmarks: np.ndarray
    """(side, landmark, 3); NaN where unlabelled."""
    in_view: tuple[str, ...]
    field: Grid
    scanner: str = ""
    """Empty for the public scans, on which implants and cone-beam shading may be painted."""
    implanted: tuple[str, ...] = ()

    @property
    def is_whole(self) -> bool:
        return bool(np.isfinite(self.landmarks).all())

    @property
    def has_whole_ear(self) -> bool:
        return bool(np.isfinite(self.landmarks).all((1, 2)).any())

    @property
    def is_small(self) -> bool:
        """Whether the field is too small for a head, as a sinus scan's is."""
        return bool(np.ptp(self.field.corners, axis=0).max() < 160)

    def cochlea(self, side: str) -> np.ndarray:
        return self.landmarks[SIDES.index(side), COCHLEA]


def read_labels(path: Path) -> tuple[str, np.ndarray, tuple[str, ...]]:
    """A landmark file's subject, landmarks and `cochlea_in_view` of each side."""
    labels = json.loads(path.read_text())
    points = [[labels[side].get(name, [np.nan] * 3) for name in LANDMARKS] for side in SIDES]
    return labels["subject"], np.array(points), tuple(labels["cochlea_in_view"][side] for side in SIDES)


def prepare_heads(source: Path, target: Path) -> None:
    for path in sorted(source.glob("*.json")):
        save_head(target / f"{path.stem}.npz", cochlearct.read(path.with_suffix(".nrrd")), *read_labels(path))


def save_head(
    path: Path, scan: Volume, subject: str, landmarks: np.ndarray, in_view: tuple[str, ...], **facts: Any
) -> None:
    """`scan` is in HU, and `facts` are `Head`'s optional fields."""
    body = np.argwhere(scan.array[::2, ::4, ::4] > -300)[:, ::-1] * (4, 4, 2)
    corners = scan.crop(body @ scan.affine[:3, :3].T + scan.affine[:3, 3], 6).grid.corners
    shape = np.ceil(np.ptp(corners, axis=0) / _COARSE_MM).astype(int) + 2
    grid = Grid.around(corners.mean(0), tuple(shape[::-1]), _COARSE_MM)
    coarse = (resample_hu(scan, grid) / 8).round().short().numpy() * 8
    ears = {
        side: scan.crop(points[COCHLEA], _EAR_REACH_MM)
        for side, points in zip(SIDES, landmarks)
        if np.isfinite(points[COCHLEA]).all()
    }
    labels = {"subject": subject, "landmarks": landmarks, "in_view": in_view, **facts}
    field = {"shape": scan.array.shape, "matrix": scan.affine}
    store.save(path, {"coarse": Volume(coarse, grid.affine), **ears, **labels, **field})


def load_heads(folder: Path) -> list[Head]:
    return [load_head(path) for path in sorted(folder.glob("*.npz"))]


def load_head(path: Path) -> Head:
    item = store.load(path)
    return Head(
        name=path.stem,
        subject=str(item["subject"]),
        coarse=item["coarse"],
        ears={side: item[side] for side in SIDES if side in item},
        landmarks=item["landmarks"],
        in_view=tuple(item["in_view"]),
        field=Grid(tuple(item["shape"]), item["matrix"]),
        scanner=str(item.get("scanner", "")),
        implanted=tuple(map(str, item.get("implanted", ()))),
    )
