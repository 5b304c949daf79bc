"""Prepare one case: a labelled head if it has markups, and a pair for each implanted ear if it has a Pre-CT."""

from __future__ import annotations

from pathlib import Path

import numpy as np

import cochlearct
from cochlearct.anatomy.segmenting import starting_pose
from cochlearct.errors import Refusal
from cochlearct.intensity import GreyScale, grey_scale
from cochlearct.landmarks import COCHLEA, SIDES
from cochlearct.reading.cases import Case
from cochlearct.resampling import resample_hu
from cochlearct.restoring.pipeline import COARSEST_MM, COCHLEA_RADIUS_MM
from cochlearct.restoring.result import RestoredEar
from cochlearct.volume import Grid, Volume
from training.data import store
from training.data.heads import save_head
from training.own import labels, pairing
from training.own.cohort import ARRAYS, CHECK, SET_ASIDE, picture_name
from training.own.pairing import ScannedEar
from training.own.picture import draw_pair

_SAME_PLACE_MM = 15.0
_FINEST_MM = 0.8
_UNSTATED = "scanner not stated"


class _Scan:
    """A scan with its ears, which the markups place or else the shipped locator does."""

    def __init__(self, column: str, path: Path, series: str | None, landmarks: dict[str, np.ndarray]) -> None:
        try:
            self.volume = cochlearct.read(path, series=series)
            self.scale: GreyScale = grey_scale(self.volume.array)
        except Refusal as refusal:
            raise Refusal(f"{column}: {refusal}") from None
        located = cochlearct.locate(self.volume).ears
        points = {side: np.array(list(ear.landmarks.values())) for side, ear in located.items()}
        for side, marked in landmarks.items():
            other = points.get(SIDES[side == "left"])
            if self.volume.grid.depth_mm(marked[COCHLEA]) < 0:
                raise Refusal(f"the {side} markups lie outside {column}")
            if other is not None and np.linalg.norm(other[COCHLEA] - marked[COCHLEA]) < _SAME_PLACE_MM:
                raise Refusal(f"the {side} markups lie on the other ear")
        self.ears = {
            side: ScannedEar(self.volume, self.scale, each[COCHLEA], labels.to_atlas(side, each)[0])
            for side, each in (points | landmarks).items()
        }
        cochleae = {side: ear.centre for side, ear in self.ears.items()}
        self.judged: dict[str, RestoredEar] = cochlearct.restore(self.volume, cochleae=cochleae).ears

    @property
    def implanted(self) -> list[str]:
        return [side for side, ear in self.judged.items() if ear.implanted]


def prepare_case(case: Case, subject: str, key: str, folder: Path) -> dict[str, str]:
    """Writes the case's arrays and pictures. Gives, for each ear that was to be paired, why it is set aside, or ''."""
    landmarks = {side: labels.read_landmarks(side, path) for side, path in case.landmarks.items()}
    post, scanner = _Scan("post_ct", case.post_ct, case.series, landmarks), case.scanner or _UNSTATED
    sides = (case.sides or post.implanted) if case.pre_ct else ()
    if landmarks:
        scan = _for_locators(labels.labelled_part(post.volume, landmarks), post.scale)
        points = np.array([landmarks.get(side, np.full((7, 3), np.nan)) for side in SIDES])
        in_view = tuple("whole" if side in landmarks else "out" for side in SIDES)
        facts = {"scanner": scanner, "implanted": sorted({*sides, *post.implanted})}
        save_head(folder / ARRAYS / f"{key}-head.npz", scan, subject, points, in_view, **facts)
    if not case.pre_ct:
        return {}
    if not sides:
        return {"either": "No implant is found in the Post-CT; give the side, and markups if the ear is missed."}
    pre, faults = _Scan("pre_ct", case.pre_ct, case.pre_series, {}), {}
    for side in sides:
        if missing := [name for name, scan in (("Post-CT", post), ("Pre-CT", pre)) if side not in scan.ears]:
            faults[side] = f"This ear is not found in the {' or the '.join(missing)}."
            continue
        after, before = post.ears[side], pre.ears[side]
        try:
            matrix, faults[side] = pairing.register(after, before), _unfit(post, pre, side)
        except Refusal as refusal:
            matrix, faults[side] = pairing.rough_alignment(after, before), str(refusal)
        post_patch, pre_patch = pairing.cut_pair(after, before, matrix)
        cochlea = pairing.fit_cochlea(pre_patch, starting_pose(side, after.centre, after.to_atlas))
        truth = {"vertices": cochlea.vertices, "contacts": np.full((1, 3), np.nan), "seated": False, "scanner": scanner}
        store.save(
            folder / ARRAYS / f"{key}-{side}.npz", {"post": post_patch, "pre": pre_patch, **truth}, compress=False
        )
        picture = folder / (SET_ASIDE if faults[side] else CHECK) / picture_name(case.row, side, key)
        draw_pair(picture, post_patch, pre_patch, f"{side.capitalize()} ear. {faults[side]}")
    return faults


def _for_locators(scan: Volume, scale: GreyScale) -> Volume:
    """In HU, and no finer than they need, so that hundreds of temporal bone scans fit in memory."""
    own_mm = scan.grid.spacing_mm
    spacing_mm = np.maximum(own_mm, _FINEST_MM)
    shape = np.maximum(scan.array.shape[::-1] * own_mm / spacing_mm, 1).astype(int)[::-1]
    grid = Grid.around(scan.grid.centre, tuple(shape.tolist()), spacing_mm, scan.affine[:3, :3] / own_mm)
    return Volume(resample_hu(scan, grid, scale, fill=None).round().short().numpy(), grid.affine)


def _unfit(post: _Scan, pre: _Scan, side: str) -> str:
    """Why a pair that does register would teach the wrong thing."""
    if pre.judged[side].implanted:
        return "The Pre-CT already holds an implant in this ear."
    if post.judged[side].implanted is False:
        return "No implant is found in this ear of the Post-CT; check the side."
    if max(scan.volume.resolution_mm(scan.ears[side].centre, COCHLEA_RADIUS_MM) for scan in (post, pre)) > COARSEST_MM:
        return "A scan's slices are over 2 mm apart."
    return ""
