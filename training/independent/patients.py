"""One case: the training simulator's ear and the array's course in it, with this package's implant and scanner."""

from __future__ import annotations

from itertools import count

import numpy as np

from cochlearct.volume import Volume
from training.data.prepared import Prepared
from training.independent import implant
from training.independent.plan import Plan, plan, stream
from training.independent.protocols import Protocol, foil_mm, random_protocol
from training.independent.scanning import blur_mm, scan
from training.randomness import Rng
from training.simulation import ears
from training.simulation.cases import Case, Patient, random_patient
from training.simulation.insertion import Insertion, insert
from training.simulation.scanners import Scanner

_SPARE_MM = 3.0
_LEAST_FIELD_MM = 26.0


def _label(protocol: Protocol) -> Scanner:
    """The protocol in the terms that evaluations sort cases by."""
    shared = ("kind", "pixel_mm", "slice_mm", "noise_hu", "kvp", "scatter", "views", "ceiling_hu", "glare", "motion_mm")
    return Scanner(blur_mm=blur_mm(protocol), overshoot=0.0, **{name: getattr(protocol, name) for name in shared})


def _operated(rng: Rng, data: Prepared, scanner: Scanner, planned: Plan) -> tuple[Patient, Insertion, Volume]:
    """A drilled ear, cut down to a box around the cochlea that grows only where contacts lie outside it."""
    outside = planned.outcome in ("partial", "vestibule", "middle_ear")
    for size_mm in count(38 if outside else 29, 5):
        patient = random_patient(rng, data, scanner, size_mm=size_mm, off_centre_mm=4.0 * outside, seated=True)
        insertion = insert(rng, patient.ear, planned.design, planned.outcome)
        cochlea, grid = patient.ear.cochlea, patient.ear.grid
        held = np.r_[insertion.contacts, cochlea.surface]
        spare_mm = _SPARE_MM + np.array([0, 0, scanner.slice_mm])  # a thick last slice may be dropped
        if grid.depth_mm(np.r_[held - spare_mm, held + spare_mm]).min() > 0:
            break
    box = cochlea.centre + np.array([[-0.5], [0.5]]) * _LEAST_FIELD_MM
    drilled = Volume(ears.drill(rng, patient.ear, insertion.entry).hu.numpy(), grid.affine)
    return patient, insertion, drilled.crop(np.r_[box, held - spare_mm, held + spare_mm])


def make_case(data: Prepared, number: int) -> Case:
    rng, planned = stream(data.split, number), plan(number)
    protocol = random_protocol(rng, planned.kind)
    patient, insertion, ear = _operated(rng, data, _label(protocol), planned)
    cochlea = patient.ear.cochlea
    array = implant.build(rng, insertion, cochlea.centre, foil_mm(rng, planned.kind))
    post, pre = scan(rng, ear, array, protocol, medial=-patient.seat[0])
    return Case(post, pre, cochlea, patient.scanner, insertion, None, True)
