"""The few validation figures that a model file carries."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch

import cochlearct
from cochlearct.landmarks import LANDMARKS, SIDES
from cochlearct.networks.model_file import load_model
from cochlearct.restoring.pipeline import RESTORER
from cochlearct.similarity import mssim
from training.data.prepared import Prepared
from training.evaluation.setting import Setting
from training.own.cohort import Cohort
from training.papers.cgan import restored, similarity
from training.simulation.cases import simulate

_CASES = 12


def locator_scores(data: Prepared | Cohort, model: Path) -> dict[str, float]:
    found, errors_mm = 0, []
    for head in data.heads:
        for side, scan in head.ears.items():
            ear = cochlearct.locate(scan, model=model).ears.get(side)
            labels = dict(zip(LANDMARKS, head.landmarks[SIDES.index(side)]))
            found += ear is not None
            errors_mm += [np.linalg.norm(point - labels[name]) for name, point in ear.landmarks.items()] if ear else []
    error = {"mean_landmark_error_mm": round(float(np.nanmean(errors_mm)), 2)} if np.isfinite(errors_mm).any() else {}
    return {"ears": len(data.hosts), "ears_found": found, **error}


def restorer_scores(data: Prepared | Cohort, model: Path) -> dict[str, float]:
    if isinstance(data, Cohort):
        generator = load_model(RESTORER, model, torch.device("cpu")).networks["generator"]
        what, found = "own_pairs", [similarity(pair, restored(generator, pair)) for pair in data.pairs]
    else:
        what, found, setting = "simulated_implants", [], Setting(data, Path(), restorer=model)
        for number in range(_CASES):
            case = simulate(rng := setting.rng(0, number), data, seated=True)
            (ear,) = setting.restore(rng, case).ears.values()
            found.append(mssim(case.pre, ear.pre_ct or case.post, case.cochlea.centre))
    medians = {
        f"median_mssim_{part}": round(float(np.median([getattr(each, part) for each in found])), 3)
        for part in ("box", "cochlea")
    }
    return {what: len(found), **medians}
