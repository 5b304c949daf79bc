"""From a scan, and perhaps a real Pre-CT, to the anatomy and the electrodes of each ear."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cochlearct.anatomy.judging import too_coarse
from cochlearct.anatomy.model import load_shape_model
from cochlearct.anatomy.result import AnalysedEar, Analysis, Points
from cochlearct.anatomy.segmenting import Attempt, segment
from cochlearct.anatomy.shape import Cochlea
from cochlearct.electrodes.catalogue import Catalogue, load_catalogue
from cochlearct.electrodes.given import Given, by_side
from cochlearct.electrodes.pipeline import with_electrodes
from cochlearct.electrodes.result import Band
from cochlearct.errors import Refusal
from cochlearct.geometry import transform
from cochlearct.intensity import grey_scale
from cochlearct.progress import Progress, part, silent
from cochlearct.reading import Scan, read_with_notes
from cochlearct.restoring.pipeline import COCHLEA_RADIUS_MM, restore
from cochlearct.restoring.result import Restoration
from cochlearct.volume import Volume


def analyze(
    scan: Scan,
    *,
    pre: Scan | None = None,
    cochleae: Mapping[str, ArrayLike] | None = None,
    points: Mapping[str, Points] | None = None,
    arrays: Mapping[str, str] | None = None,
    tables: Mapping[str, Mapping[int, Band]] | None = None,
    disabled: Mapping[str, Collection[int]] | None = None,
    contacts: Mapping[str, ArrayLike] | None = None,
    entries: Mapping[str, ArrayLike] | None = None,
    catalogue: Catalogue | str | Path | None = None,
    device: str = "auto",
    model: str | Path | None = None,
    locator_model: str | Path | None = None,
    contact_model: str | Path | None = None,
    progress: Progress = silent,
) -> Analysis:
    """Locate and restore, then segment each ear's scalae and modiolus, and find and measure its contacts.

    With `pre`, a CT of the same patient from before the implant, the anatomy is taken from that. `cochleae` (a centre
    for each side) or `points` (three for each side) skip the search, and only the sides given are analysed.

    For each side, `arrays` names the array, `tables` gives the patient's bands in Hz by E-number, and `disabled` the
    E-numbers that are off. `contacts` (tip first) replaces those found, and `entries` says where the array enters the
    cochlea. `catalogue` is a file of further arrays.

    Example:
        >>> import cochlearct
        >>> anatomy = cochlearct.analyze(cochlearct.SAMPLE_SCAN).ears["right"].anatomy
        >>> anatomy.source, round(anatomy.measures.a_mm)
        ('synthetic_pre_ct', 9)
    """
    catalogue = catalogue if isinstance(catalogue, Catalogue) else load_catalogue(catalogue)
    implants: dict[str, Any] = {
        "arrays": arrays,
        "tables": tables,
        "disabled": disabled,
        "contacts": contacts,
        "entries": entries,
    }
    by_side(catalogue, **implants)  # refuse a mistake before the scan is read
    points = points or {}
    if points:
        cochleae = {**(cochleae or {}), **{side: each.centre for side, each in points.items()}}
    restored = 0.55 if pre is None else 0.3
    volume, notes = read_with_notes(scan, progress=part(progress, 0, 0.1))
    networks: dict[str, Any] = {"device": device, "model": model, "locator_model": locator_model}
    restoration = restore(volume, cochleae=cochleae, progress=part(progress, 0.1, restored), **networks)
    options: dict[str, Any] = networks | implants | {"catalogue": catalogue, "contact_model": contact_model}
    analysis = analyze_restored(
        volume, restoration, pre=pre, points=points, progress=part(progress, restored, 1), **options
    )
    return replace(analysis, notes=notes + analysis.notes)


def analyze_restored(
    scan: Volume,
    restoration: Restoration,
    *,
    pre: Scan | None = None,
    points: Mapping[str, Points] | None = None,
    to_atlas: Mapping[str, np.ndarray] | None = None,
    arrays: Mapping[str, str] | None = None,
    tables: Mapping[str, Mapping[int, Band]] | None = None,
    disabled: Mapping[str, Collection[int]] | None = None,
    contacts: Mapping[str, ArrayLike] | None = None,
    entries: Mapping[str, ArrayLike] | None = None,
    catalogue: Catalogue | str | Path | None = None,
    device: str = "auto",
    model: str | Path | None = None,
    locator_model: str | Path | None = None,
    contact_model: str | Path | None = None,
    progress: Progress = silent,
) -> Analysis:
    """What `analyze` does once the scan is restored. Here `points` do not choose the ears: `restoration` does.

    An ear that was given by its centre is taken to be upright, unless `to_atlas` has its transform to the atlas.
    """
    points, to_atlas = points or {}, to_atlas or {}
    catalogue = catalogue if isinstance(catalogue, Catalogue) else load_catalogue(catalogue)
    given = by_side(catalogue, arrays, tables, disabled, contacts, entries)
    progress, last = part(progress, 0, 0.7), part(progress, 0.7, 1)
    own = progress if pre is None else part(progress, 0, 0.25)
    scale, attempts = grey_scale(scan.array), {}
    for number, side in enumerate(restoration.ears):
        own(0.5 * number, f"Fitting the {side} cochlea")
        attempts[side] = segment(scan, scale, restoration, side, points.get(side), to_atlas.get(side))
    ears, notes = {side: attempt.ear for side, attempt in attempts.items()}, restoration.notes
    if pre is not None and ears:
        progress(0.25, "Finding the ears in the Pre-CT")
        with _about_the_pre_ct():
            before, read_notes = read_with_notes(pre)
            earlier = restore(before, device=device, model=model, locator_model=locator_model)
        if not ears.keys() & earlier.ears.keys():
            raise Refusal("The Pre-CT shows no inner ear on the scan's side; give a head CT of the same patient.")
        notes += tuple(f"Pre-CT: {note}" for note in read_notes)
        for number, side in enumerate(attempts):
            progress(0.5 + 0.25 * number, f"Registering the Pre-CT to the {side} ear")
            if obstacle := _unusable(before, earlier, side):
                notes += (f"The Pre-CT's {side} ear was not used: {obstacle}",)
            else:
                ears[side] = _from_pre_ct(scan, restoration, attempts[side], before, earlier, points.get(side))
    for number, (side, restored) in enumerate(restoration.ears.items()):
        last(
            0.5 * number, f"{'Measuring' if restored.implanted is False else 'Finding the contacts of'} the {side} ear"
        )
        search: dict[str, Any] = {"catalogue": catalogue, "device": restoration.device, "model": contact_model}
        ears[side] = with_electrodes(
            ears[side], restored, scan, scale, attempts[side].pose, given=given.get(side, Given()), **search
        )
    for side in given:
        if side not in ears or ears[side].electrodes is None:
            lack = "shows no implant" if side in ears else "was not analysed"
            notes += (f"An implant was described for the {side} ear, which {lack}; check the side.",)
    last(1, "Analysed")
    return Analysis(restoration, ears, load_shape_model().name, notes)


@contextmanager
def _about_the_pre_ct() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Refusal(f"Pre-CT: {refusal}") from refusal


def _unusable(before: Volume, earlier: Restoration, side: str) -> str | None:
    ear = earlier.ears.get(side)
    if ear is None:
        return "it is not in that scan."
    if too_coarse(before.resolution_mm(ear.centre, COCHLEA_RADIUS_MM)):
        return "its slices are too coarse."
    if ear.implanted:
        return "it already holds an implant."
    return ear.withheld[0].lower() + ear.withheld[1:] if ear.implanted is None and ear.withheld else None


def _from_pre_ct(
    scan: Volume,
    restoration: Restoration,
    attempt: Attempt,
    before: Volume,
    earlier: Restoration,
    points: Points | None,
) -> AnalysedEar:
    """The Pre-CT's anatomy, in the scan's space. If the Pre-CT shows an abnormal cochlea, so it is."""
    from cochlearct.registration import register_pre_ct

    side, scale = attempt.ear.side, grey_scale(before.array)
    fitted = segment(before, scale, earlier, side)
    to_pre_ct = register_pre_ct(
        scan, before, restoration.ears[side].centre, fitted.pose @ np.linalg.inv(attempt.pose)
    ).matrix
    if points and points.hold:
        moved = Points(**{name: transform(to_pre_ct, point) for name, point in points.by_name().items()}, hold=True)
        fitted = segment(before, scale, earlier, side, moved)
    anatomy = fitted.ear.anatomy
    if anatomy is None:
        return AnalysedEar(side, None, f"Pre-CT: {fitted.ear.withheld}", to_pre_ct)
    cochlea = Cochlea(transform(np.linalg.inv(to_pre_ct), anatomy.cochlea.vertices))
    return AnalysedEar(side, replace(anatomy, cochlea=cochlea, source="pre_ct"), None, to_pre_ct)
