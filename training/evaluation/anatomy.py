"""How well the scalae are segmented, on labyrinths that neither the shape model nor a network has seen."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import replace

import numpy as np
import torch

import cochlearct
from cochlearct.anatomy.fitting import Fit, find_pose, fit_shape
from cochlearct.anatomy.judging import doubt
from cochlearct.anatomy.measures import measure
from cochlearct.anatomy.meshes import label_map
from cochlearct.anatomy.model import load_shape_model
from cochlearct.anatomy.shape import Cochlea
from cochlearct.anatomy.view import View
from cochlearct.filters import FWHM_PER_SIGMA, blur
from cochlearct.intensity import GreyScale
from cochlearct.resampling import positions, regrid, tensor
from cochlearct.volume import Grid, Volume
from training.data.prepared import Prepared
from training.data.specimens import Specimen
from training.evaluation import baselines
from training.evaluation.setting import Setting, out_of, rough_pose, table
from training.randomness import white
from training.simulation.cases import simulate
from training.simulation.ears import MALFORMATIONS

_CASE_MM = 26.0
_THICKNESSES_MM = (0.6, 1.0, 1.5, 2.0, 2.5, 3.0, 4.0)


def unseen(setting: Setting) -> Prepared:
    """The split's heads, with its labyrinths and those of the held-out fold."""
    data = copy(setting.data)
    if data.split == "check":
        data.labyrinths = data.labyrinths + Prepared(data.root, "validation").labyrinths
    return data


def point_to_point_mm(first: Cochlea, second: Cochlea) -> float:
    return float(np.median(np.linalg.norm(first.surface - second.surface, axis=1)))


def cochlear_part(specimen: Specimen) -> np.ndarray:
    """The published mask on the cochlea's side of the round window, by the published landmarks alone."""
    x, y, z = np.moveaxis(positions(specimen.grid.moved(np.linalg.inv(specimen.pose))).numpy(), -1, 0)
    vestibule = ((y < 0) & (x > 0) & (np.hypot(x, y) > 3)) | (y < -3.5)
    return specimen.mask & (np.hypot(x, y) < 7) & (z > -2.2) & ~vestibule


def _against_masks(setting: Setting, data: Prepared) -> str:
    model, rows = load_shape_model(), []
    for number, labyrinth in enumerate(data.labyrinths):
        specimen, side = labyrinth.specimen, "left" if np.linalg.det(labyrinth.specimen.pose) < 0 else "right"
        scan, wanted = Volume(specimen.dry.numpy(), specimen.grid.affine), cochlear_part(specimen)
        points = cochlearct.Points(*(specimen.points[:3] + setting.rng(6, number).normal(0, 0.4, (3, 3))))
        ear = cochlearct.analyze(scan, points={side: points}, model=setting.restorer, device=setting.device).ears[side]
        if ear.anatomy is None:
            rows.append([specimen.name, f"withheld: {ear.withheld}"])
            continue
        cochlea, overlaps = ear.anatomy.cochlea, []
        posed = find_pose(model, View(scan, GreyScale(), points.centre, scan.grid), points.pose(side)).cochlea(model)
        for each in (cochlea, posed):
            scalae = np.isin(label_map(each, specimen.grid).array, (1, 2))
            overlaps.append((specimen.mask[scalae].mean(), 2 * (scalae & wanted).sum() / (scalae.sum() + wanted.sum())))
        window_mm = np.linalg.norm(cochlea.point("round_window") - specimen.points[0])
        axis_deg = np.degrees(np.arccos(cochlea.axis @ specimen.pose[:3, 2]))
        (inside, dice), (_, control) = overlaps
        rows.append(
            [specimen.name, f"{inside:.1%}", f"{dice:.3f}", f"{control:.3f}", f"{window_mm:.2f}", f"{axis_deg:.1f}"]
        )
    header = [
        "labyrinth",
        "scalae inside the mask",
        "Dice",
        "Dice of the posed mean",
        "round window, mm",
        "axis, degrees",
    ]
    return table("Against the published masks and landmarks", header, rows)


def _fit(image: Volume, field: Grid, start: np.ndarray) -> tuple[Fit, Fit, str | None]:
    """The posed mean, the fit, and why it would be withheld."""
    model = load_shape_model()
    view = View(image, GreyScale(), start[:3, 3], field)
    posed = find_pose(model, view, start)
    fit = fit_shape(model, view, posed)
    return posed, fit, doubt(model, view, fit)


def _after_implantation(setting: Setting, data: Prepared) -> Iterator[str]:
    model, library = load_shape_model(), baselines.Library(load_shape_model(), Prepared(data.root, "train").labyrinths)
    errors, true_errors, sizes, kinds, kept = defaultdict(list), defaultdict(list), defaultdict(list), [], []
    for number, case in enumerate(replace(setting, data=data).implants(60)):
        rng, kind = setting.rng(7, number), case.scanner.kind
        (ear,), start, field = setting.restore(rng, case).ears.values(), rough_pose(rng, case), case.post.grid
        real = _fit(case.pre, field, rough_pose(rng, case))[1].cochlea(model)
        posed, fit, reason = _fit(ear.pre_ct or case.post, field, start)
        post = View(case.post, GreyScale(), start[:3, 3], field)
        results = {
            "synthetic Pre-CT": fit.cochlea(model),
            "PostCTseg1": baselines.post_ct_seg_1(
                model, post, start, *baselines.other_ear(rng, case.pre, case.cochlea.centre)
            ),
            "PostCTseg2": library.post_ct_seg_2(post, start),
            "no restoration": _fit(case.post, field, start)[1].cochlea(model),
            "posed mean shape": posed.cochlea(model),
            "real Pre-CT": real,
        }
        for name, cochlea in results.items():
            errors[name].append(point_to_point_mm(cochlea, real))
            true_errors[name].append(point_to_point_mm(cochlea, case.cochlea))
            sizes[name].append([(size.a_mm, size.b_mm) for size in map(measure, (cochlea, case.cochlea))])
        kinds.append(kind)
        kept.append(reason is None and ear.pre_ct is not None)

    def follows(name: str, which: int) -> str:
        fitted, true = np.array(sizes[name])[..., which].T
        correlation = "none" if fitted.std() < 1e-3 else f"r {np.corrcoef(fitted, true)[0, 1]:.2f}"
        return f"{np.abs(fitted - true).mean():.2f} ({correlation})"

    rows = [
        [
            name,
            *(f"{figure:.3f}" for figure in (*np.percentile(errors[name], (50, 95)), np.median(true_errors[name]))),
            follows(name, 0),
            follows(name, 1),
        ]
        for name in errors
    ]
    header = [
        "fit on",
        "to the real Pre-CT's fit, median",
        "95th percentile",
        "to the true shape, median",
        "error of A",
        "error of B",
    ]
    yield table(f"Point-to-point error in mm, {len(kinds)} simulated implants, withheld ones included", header, rows)
    ours, chosen = (
        np.array(errors["synthetic Pre-CT"]),
        {kind: np.array(kinds) == kind for kind in dict.fromkeys(kinds)},
    )
    rows = [
        [kind.replace("_", " "), f"{np.median(ours[these]):.3f}", out_of(np.array(kept)[these])]
        for kind, these in chosen.items()
    ]
    yield table("The synthetic Pre-CT's fit by scanner", ["", "median error, mm", "reported"], rows)


def _abnormal(setting: Setting, data: Prepared) -> str:
    rows = []
    for group, condition in enumerate((*MALFORMATIONS, "demineralised_capsule")):
        before, after = [], []
        for number in range(setting.count(16)):
            rng, malformation = setting.rng(8, group, number), condition if condition in MALFORMATIONS else None
            case = simulate(
                rng, data, size_mm=_CASE_MM, seated=True, malformation=malformation, demineralised=not malformation
            )
            (ear,), start = setting.restore(rng, case).ears.values(), rough_pose(rng, case)
            before.append(_fit(case.pre, case.pre.grid, start)[2])
            after.append(_fit(ear.pre_ct or case.post, case.post.grid, start)[2])
        rows.append([condition.replace("_", " "), out_of(before), out_of(after)])
    return table("Anatomy withheld in abnormal ears", ["", "on the real Pre-CT", "on the synthetic Pre-CT"], rows)


def _by_thickness(setting: Setting, data: Prepared) -> str:
    model, errors = load_shape_model(), defaultdict(list)
    for number in range(setting.count(15)):
        rng = setting.rng(9, number)
        case = simulate(rng, data, size_mm=_CASE_MM, kind="cone_beam", implanted=False, seated=True)
        source = case.pre.grid
        for thickness_mm in _THICKNESSES_MM:
            grid = Grid.around(rng.normal(0, 1, 3), (int(26 / thickness_mm), 52, 52), (0.5, 0.5, thickness_mm))
            hu = blur(tensor(case.pre.array), np.array([0.7, 0.7, thickness_mm]) / FWHM_PER_SIGMA / source.spacing_mm)
            noisy = regrid(hu, source, grid) + 30 * white(rng, grid.shape)
            posed, fit, _ = _fit(Volume(torch.round(noisy).numpy(), grid.affine), grid, rough_pose(rng, case))
            cochlea = fit.cochlea(model)
            a_error = abs(measure(cochlea).a_mm - measure(case.cochlea).a_mm)
            errors[thickness_mm].append(
                [point_to_point_mm(each, case.cochlea) for each in (cochlea, posed.cochlea(model))] + [a_error]
            )
    rows = [
        [thickness_mm, *(f"{figure:.3f}" for figure in (np.median(e[0]), e[0].max(), np.median(e[1]), e[2].mean()))]
        for thickness_mm, e in ((key, np.array(values).T) for key, values in errors.items())
    ]
    return table(
        "Error to the true shape by slice thickness, mm",
        ["slices", "median", "worst", "posed mean shape", "error of A"],
        rows,
    )


def evaluate(setting: Setting) -> Iterator[str]:
    if setting.independent:
        yield from _after_implantation(setting, setting.data)
        return
    data = unseen(setting)
    yield _against_masks(setting, data)
    yield from _after_implantation(setting, data)
    yield _abnormal(setting, data)
    yield _by_thickness(setting, data)
