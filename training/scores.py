"""The few validation figures that a model file carries."""

from __future__ import annotations

from pathlib import Path

import numpy as np

import cochlearct
from cochlearct.landmarks import SIDES
from cochlearct.similarity import mssim
from training.data.prepared import Prepared
from training.evaluation.setting import Setting
from training.simulation.cases import simulate

_CASES = 12


def locator_scores(data: Prepared, model: Path) -> dict[str, float]:
    errors_mm = []
    for host in data.hosts:
        ear = cochlearct.locate(host.head.ears[host.side], model=model).ears.get(host.side)
        if ear:
            labels = host.head.landmarks[SIDES.index(host.side)]
            errors_mm.append(np.nanmean(np.linalg.norm(list(ear.landmarks.values()) - labels, axis=1)))
    error = {"mean_landmark_error_mm": round(float(np.mean(errors_mm)), 2)} if errors_mm else {}
    return {"ears": len(data.hosts), "ears_found": len(errors_mm), **error}


def restorer_scores(data: Prepared, model: Path) -> dict[str, float]:
    setting, found = Setting(data, Path(), restorer=model), []
    for number in range(_CASES):
        case = simulate(rng := setting.rng(0, number), data, seated=True)
        (ear,) = setting.restore(rng, case).ears.values()
        found.append(mssim(case.pre, ear.pre_ct or case.post, case.cochlea.centre))
    medians = {
        f"median_mssim_{part}": round(float(np.median([getattr(each, part) for each in found])), 3)
        for part in ("box", "cochlea")
    }
    return {"simulated_implants": _CASES, **medians}
