"""How well implants are detected and their artifact removed."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import astuple
from typing import Any

import numpy as np
import torch

import cochlearct
from cochlearct.filters import blur
from cochlearct.intensity import grey_scale
from cochlearct.restoring.patch import SPACING_MM, cut_patch, patch_grid
from cochlearct.similarity import mssim
from cochlearct.volume import Volume
from training.evaluation.setting import Setting, out_of, table
from training.simulation.cases import simulate
from training.simulation.real_scans import implant_scan
from training.simulation.scanners import KINDS

_REAL = "real scans, own ears"
_INPAINTING = [(metal_hu, smooth_mm) for metal_hu in (2000, 2600) for smooth_mm in (0.0, 0.25, 0.4)]


def inpaint(post: Volume, centre: np.ndarray, metal_hu: float, smooth_mm: float) -> Volume:
    """The control: fill the metal and its rim with the mean of what lies around, then smooth."""
    grid = patch_grid(post.grid, centre, 64)
    hu = cut_patch(post, grid, grey_scale(post.array))
    kept = (blur((hu > metal_hu).float(), 0.7) < 0.1).float()
    around = blur(hu * kept, 3) / blur(kept, 3).clamp(min=1e-6)
    return Volume(blur(torch.lerp(around, hu, kept), smooth_mm / SPACING_MM).numpy(), grid.affine)


def _scores(post: Volume, pre: Volume, restored: Volume | None, centre: np.ndarray) -> np.ndarray:
    """(candidate, box or cochlea) for the Post-CT, ours, and each inpainting. A missed implant stays unrestored."""
    candidates = [post, restored or post, *(inpaint(post, centre, *choice) for choice in _INPAINTING)]
    return np.array([astuple(mssim(pre, candidate, centre)) for candidate in candidates])


def evaluate(setting: Setting) -> Iterator[str]:
    scores: dict[str, list[np.ndarray]] = {kind: [] for kind in (*KINDS, _REAL)}
    detected, real_detected, alarms, real_alarms = [], [], [], []
    for number, case in enumerate(setting.implants(100)):
        (ear,) = setting.restore(setting.rng(10, number), case).ears.values()
        detected.append(ear.implanted)
        scores[case.scanner.kind].append(_scores(case.post, case.pre, ear.pre_ct, case.cochlea.centre))
    for number in range(0 if setting.independent else setting.count(60)):
        rng = setting.rng(4, number)
        (ear,) = setting.restore(rng, simulate(rng, setting.data, size_mm=30, implanted=False)).ears.values()
        alarms.append(ear.implanted)
    for number, head in enumerate(head for head in setting.data.heads if head.ears and not setting.independent):
        scan = setting.scan(head)
        real_alarms += [ear.implanted for ear in cochlearct.restore(scan, **setting.models).ears.values()]
        for index, host in enumerate(host for host in setting.data.hosts if host.head is head):
            if head.field.depth_mm(head.cochlea(host.side)) < 4.5:
                continue
            post, pre, _ = implant_scan(setting.rng(5, number, index), setting.data, host, scan)
            found = cochlearct.restore(post, **setting.models).ears.get(host.side)
            real_detected.append(found and found.implanted)
            scores[_REAL].append(_scores(post, pre, found.pre_ct if found else None, head.cochlea(host.side)))

    groups = {"all": np.concatenate([each for each in scores.values() if each])} | {
        k: np.array(v) for k, v in scores.items() if v
    }
    for column, region in enumerate(("in the box", "at the cochlea")):
        best = 2 + int(np.median(groups["all"][:, 2:, column], axis=0).argmax())  # the control gets its best setting
        rows = []
        for name, group in groups.items():
            post, ours, control = group[:, [0, 1, best], column].T
            medians = [f"{np.median(values):.3f}" for values in (post, control, ours)]
            gap = f"{np.median((1 - ours) / (1 - post)):.2f}"
            rows.append(
                [
                    name.replace("_", " "),
                    *medians,
                    f"{ours.min():.3f}",
                    gap,
                    out_of(ours > post),
                    int((ours < post).sum()),
                    out_of(ours > control),
                ]
            )
        header = [
            "",
            "Post-CT",
            "inpainting",
            "ours",
            "our worst",
            "share of gap left",
            "improved",
            "made worse",
            "beats inpainting",
        ]
        yield table(f"Median MSSIM {region}", header, rows)
    calls: dict[str, list[Any]] = {
        "simulated ears with an implant": detected,
        "real scans with a simulated implant": real_detected,
        "simulated ears without one, most with other metal": alarms,
        "real ears without one": real_alarms,
    }
    counts = [[name, *(each.count(call) for call in (True, None, False))] for name, each in calls.items() if each]
    yield table("Implant detection", ["", "called implanted", "withheld", "called not implanted"], counts)
