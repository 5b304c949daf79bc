"""From ordered positions to everything that is measured. Needs only NumPy, and takes milliseconds."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from cochlearct.anatomy.shape import Cochlea
from cochlearct.electrodes import bands, frequencies
from cochlearct.electrodes.advice import distance_curves
from cochlearct.electrodes.catalogue import Catalogue, load_catalogue
from cochlearct.electrodes.course import length_along
from cochlearct.electrodes.duct import Duct
from cochlearct.electrodes.findings import judge, scalae, unassessed
from cochlearct.electrodes.identity import identify
from cochlearct.electrodes.placement import Placement, place, runs_backwards
from cochlearct.electrodes.programming import with_aids, with_channels
from cochlearct.electrodes.result import NOT_ASSESSED, Band, Contact, Electrodes, Identity, known
from cochlearct.errors import Refusal
from cochlearct.geometry import transform

_BACKWARDS = "The contacts are listed from the base to the apex; reverse their order."


def measure_electrodes(
    positions: ArrayLike,
    cochlea: Cochlea | None,
    side: str,
    *,
    array: str | None = None,
    disabled: Collection[int] = (),
    switched_off: Collection[int] = (),
    table: Mapping[int, Band] | None = None,
    entry: ArrayLike | None = None,
    edits: Sequence[str] = (),
    edited: Collection[int] = (),
    catalogue: Catalogue | None = None,
    withheld: str | None = None,
    count_sure: bool = True,
    contradicts_named: bool = False,
    error_mm: float = 0.0,
    model: str | None = None,
) -> Electrodes:
    """Measure any number of contacts, given tip first in LPS mm.

    `disabled` and the patient's `table` go by E-number, and a contact that the table lacks is disabled too.
    `switched_off` and `edited` go by index from the tip. `entry` is where the array enters the cochlea, if that is
    known. `edits` are sentences for the report. The last five are what the search for contacts said.

    Example:
        >>> measure_electrodes([], None, "left", withheld="The scan is too coarse.").having("absent")
        []
    """
    catalogue, points = catalogue or load_catalogue(), np.array(positions, float).reshape(-1, 3)
    named = catalogue.find(array) if array else None
    if not np.isfinite(points).all():
        raise Refusal("A contact's position is not a number; give three coordinates for each, in LPS mm.")
    result = Electrodes(side, {}, edits=tuple(edits), count_sure=count_sure, error_mm=error_mm, model=model)
    if not len(points):
        reason = withheld or "There are no contacts."
        return replace(result, findings=unassessed(reason), withheld=reason, identity=Identity(named, withheld=reason))
    identity = identify(
        points, catalogue.arrays, named, count_sure=count_sure, contradicts_named=contradicts_named, edited=edited
    )
    duct = Duct(cochlea) if cochlea else None
    backwards = duct is not None and runs_backwards(duct, duct.local(points))
    if backwards:
        identity = replace(identity, maker=None, withheld=_BACKWARDS)
    table, disabled, notes = _usable_map(table, disabled, identity, len(points))
    numbers = identity.maker.numbers(len(points)) if identity.maker else [None] * len(points)
    labels = [f"E{number}" if number else f"#{index + 1}" for index, number in enumerate(numbers)]
    placement = None
    if duct:
        way_in = None if entry is None else duct.local(np.asarray(entry, float))
        placement = place(duct, duct.local(points), way_in, backwards=backwards)
    findings = unassessed(_BACKWARDS) if backwards else judge(points, placement, labels)
    contacts = tuple(
        Contact(
            labels[index],
            number,
            points[index],
            disabled=index in switched_off or number in disabled or bool(table and number not in table),
            edited=index in edited,
            folded=index in findings["tip_fold_over"].contacts,
        )
        for index, number in enumerate(numbers)
    )
    result = replace(
        result, findings=findings, contacts=contacts, identity=identity, has_table=bool(table), notes=notes
    )
    return _programmed(_placed(result, duct, placement) if duct and placement else result, table)


def _usable_map(
    table: Mapping[int, Band] | None, disabled: Collection[int], identity: Identity, count: int
) -> tuple[Mapping[int, Band] | None, Collection[int], tuple[str, ...]]:
    """The patient's map, or a note in its place where it cannot be laid over these contacts."""
    obstacle = bands.misfit(table, disabled, identity.maker, count) if identity.maker else "E-numbers are withheld"
    if obstacle and (table or disabled):
        return None, (), (f"The patient's table and disabled contacts were not used: {obstacle}.",)
    return table, disabled, ()


def _placed(electrodes: Electrodes, duct: Duct, placement: Placement) -> Electrodes:
    angle_deg, error_deg = placement.angle_deg, placement.angle_error_deg(electrodes.error_mm)
    columns = {
        "angle_deg": angle_deg,
        "angle_error_deg": error_deg,
        "depth_mm": placement.depth_mm,
        "modiolar_distance_mm": placement.modiolar_distance_mm,
        "frequency_hz": frequencies.ganglion_hz(angle_deg),
        "organ_of_corti_hz": frequencies.organ_of_corti_hz(angle_deg),
        "error_semitones": frequencies.error_semitones(angle_deg, error_deg),
    }
    contacts = tuple(
        replace(contact, scala=scala, **{name: known(values[n]) for name, values in columns.items()})  # type: ignore[arg-type]
        for n, (contact, scala) in enumerate(zip(electrodes.contacts, scalae(placement).tolist()))
    )
    if placement.entry is None or not placement.inside.any():
        return replace(electrodes, contacts=contacts)
    return replace(
        electrodes,
        contacts=contacts,
        insertion_angle_deg=float(np.nanmax(angle_deg)),
        insertion_depth_mm=float(placement.depth_mm.max()),
        wrapping_factor=_wrapping_factor(duct, placement),
        entry=transform(duct.frame, placement.entry.point),
        entry_kind=placement.entry.kind,
        curves=distance_curves(duct, duct.local(electrodes.positions), angle_deg),
    )


def _wrapping_factor(duct: Duct, placement: Placement) -> float | None:
    """The length along the contacts over that of the lateral wall beside them (Holden et al. 2013), up to any fold."""
    basal = np.where(placement.inside, placement.depth_mm, np.inf).argmin()
    ends = [basal, np.nanargmax(placement.angle_deg)]
    from_deg, to_deg = placement.angle_deg[ends]
    if to_deg - from_deg < 90:
        return None
    wall_mm = length_along(duct.lateral_wall(np.linspace(from_deg, to_deg, 60)))[-1]
    return float(np.ptp(placement.depth_mm[ends]) / wall_mm)


def _programmed(electrodes: Electrodes, table: Mapping[int, Band] | None) -> Electrodes:
    maker, curves, fold = electrodes.identity.maker, electrodes.curves, electrodes.findings["tip_fold_over"]
    if maker is None:
        return replace(electrodes, advice_withheld=electrodes.identity.withheld)
    contacts = with_channels(electrodes.contacts, maker, table)
    if curves is None or fold.status == NOT_ASSESSED:
        reason = fold.reason if curves else electrodes.findings["translocation"].reason
        return replace(electrodes, contacts=tuple(contacts), advice_withheld=reason)
    return replace(electrodes, contacts=tuple(with_aids(contacts, maker, curves)))
