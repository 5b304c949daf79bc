"""From a Post-CT to the positions of its contacts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from cochlearct import DATA
from cochlearct.electrodes.finding import beads, doubling, judging, spacing, tracing
from cochlearct.electrodes.finding.following import follow
from cochlearct.electrodes.finding.networks import Reader, Tracer
from cochlearct.electrodes.finding.result import Localisation
from cochlearct.electrodes.finding.tube import Block, cut_block
from cochlearct.geometry import affine
from cochlearct.intensity import GreyScale
from cochlearct.networks.devices import run_on
from cochlearct.networks.model_file import Model, ModelKind, load_model
from cochlearct.restoring.pipeline import COCHLEA_RADIUS_MM
from cochlearct.volume import Volume

FINDER = ModelKind(
    "Contacts",
    (("tracer", Tracer), ("reader", Reader)),
    DATA / "contacts.npz",
    "air-and-tissue HU, -1000 to 30000, cochlear frame at 0.3 mm, tubes at 0.2 mm",
)

_COARSEST_MM = 1.65  # the networks have seen no thicker slices
# Where one look leaves doubt, the tracer looks again from a little aside, and its cells fall elsewhere.
_TURNS = [
    affine(Rotation.from_rotvec(turn_deg, degrees=True).as_matrix(), shift_mm)
    for turn_deg, shift_mm in (((0, 0, 0), (0, 0, 0)), ((9, -6, 12), (0.3, 0.3, 0.3)), ((-9, 6, -12), (0, -0.3, 0.3)))
]


def find_contacts(
    scan: Volume,
    scale: GreyScale,
    pose: np.ndarray,
    *,
    known: Sequence[np.ndarray] = (),
    named: np.ndarray | None = None,
    device: str = "auto",
    model: str | Path | None = None,
) -> Localisation:
    """Find the array at a cochlea. `pose` takes the cochlear frame to the scan, and need only be rough.

    `known` and `named` are arrays, each as the distances along it from the tip contact to every contact.
    """

    def work(on: torch.device) -> Localisation:
        finder = load_model(FINDER, model, on)
        resolution_mm = scan.resolution_mm(pose[:3, 3], COCHLEA_RADIUS_MM)
        if resolution_mm > _COARSEST_MM:
            reason = f"The slices here are {resolution_mm:.1f} mm apart, too coarse for contacts; use 1.5 mm or finer."
            return Localisation(np.zeros((0, 3)), reason, finder.name)
        found = search(finder, cut_block(scan, scale, pose[:3, 3]), pose, known, named)
        if found is None or (withheld := judging.doubt(found, scan.grid)):
            return Localisation(np.zeros((0, 3)), withheld if found else judging.NO_ARRAY, finder.name)
        return Localisation(
            found.positions,
            None,
            finder.name,
            count_sure=found.count_probability >= judging.SURE_COUNT,
            contradicts_named=named is not None and not found.layout.is_named,
            error_mm=found.error_mm,
        )

    return run_on(device, work)[0]


def search(
    finder: Model, block: Block, pose: np.ndarray, known: Sequence[np.ndarray], named: np.ndarray | None = None
) -> judging.Candidate | None:
    """The best reading of the image, however doubtful."""
    expected, looks, best = spacing.Expected(known, named), [], None
    for turn in _TURNS:
        if look := _look(finder, block, pose @ turn, expected):
            looks.append(look)
            best = judging.best(looks)
        if best is None or best.is_clear:
            break
    return best


def _look(finder: Model, block: Block, pose: np.ndarray, expected: spacing.Expected) -> judging.Candidate | None:
    """The best reading from one run of the tracer. Further courses are tried only while none is whole."""
    votes = tracing.vote(finder.networks["tracer"], block, pose)
    candidates: list[judging.Candidate] = []

    def settled_by(courses: Sequence[tracing.Course]) -> bool:
        for course in courses:
            if followed := follow(finder.networks["reader"], block, course, expected):
                candidates.append(judging.candidate(followed, votes, block, expected))
                candidates.sort(key=lambda each: -each.merit)
            if candidates and candidates[0].is_whole:
                return True
        return False

    if not settled_by(tracing.courses(votes)) and candidates:
        traced = candidates[0]
        if not settled_by(beads.strings(votes, traced.positions, traced.lead)):
            shortest = min(candidates, key=lambda each: (each.layout.score < -5, each.course.active_mm))
            settled_by(doubling.doubled(votes, shortest.course))
    if not candidates:
        return None
    found = candidates[0]  # where a lead is as bright as the contacts, basal ones can pass for it
    for length_mm in expected.longer_mm(len(found.positions), found.course.active_mm):
        settled_by([replace(found.course, active_mm=length_mm)])
    return candidates[0]
