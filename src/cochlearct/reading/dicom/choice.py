"""Which stack to analyse. Stacks are named and described by numbers alone: free text may name the patient."""

from __future__ import annotations

import re
from collections import Counter

from cochlearct.errors import Refusal
from cochlearct.reading.dicom.stacks import Stack
from cochlearct.reading.limits import CT_MODALITIES, MIN_SLICES, SYNTHETIC, not_ct, too_few_slices

_MAX_LISTED = 20
_EAR_MM = 20.0
_BOTH_EARS_MM = 130.0
_OTHER_BODY_PART = re.compile("CHEST|THORAX|LUNG|HEART|ABDOMEN|PELVIS|LIVER|[TL]SPINE|EXTREMITY")
_PROJECTION = re.compile("LOCALIZER|MIP|MAXIMUM|MINIMUM|VRT")
# The sharp kernels of GE, Siemens, Philips and Canon.
_SHARP_KERNEL = re.compile(r"BONE|EDGE|SHARP|\b[BHJU][A-Z]?[6-9]\d|\bY[A-F]\b|FC[38]\d", re.IGNORECASE)


def choose(stacks: list[Stack], wanted: str | None) -> tuple[Stack, tuple[str, ...]]:
    """The stack that the user named, or else the best one, with a note if there was a choice."""
    usable = _named([stack for stack in stacks if _is_usable(stack)], stacks)
    candidates = stacks if wanted is None else _matching(stacks, usable, wanted.strip())
    best = max(candidates, key=_merit)
    if not _is_usable(best):
        raise Refusal(_why_unusable(best))
    if len({_study(stack) for stack in candidates}) > 1:
        patients, studies = len({_study(stack)[0] for stack in stacks}), len({_study(stack) for stack in stacks})
        raise Refusal(
            f"The scan holds {studies} studies of {patients} patient{'s' * (patients > 1)}; "
            f"choose with --series (each patient's studies are numbered by date): {_listing(usable)}."
        )
    others = {stack: name for stack, name in usable.items() if stack is not best}
    note = f"Read series {_listing({best: usable[best]})}"
    note += f"; --series can choose {_listing(others)}." if others else ", the only CT volume among the images."
    return best, (note,) if len(candidates) > 1 else ()


def _matching(stacks: list[Stack], usable: dict[Stack, str], wanted: str) -> list[Stack]:
    """By its name, its name without the part, its series number or its UID."""
    matches = [stack for stack, name in usable.items() if wanted in (name, name.partition(".")[0])]
    matches = matches or [each for each in stacks if wanted in (str(each.first.series.number), each.first.series.uid)]
    if not matches and usable:
        raise Refusal(f"The scan has no such series; choose with --series: {_listing(usable)}.")
    return matches or stacks


def _is_usable(stack: Stack) -> bool:
    is_ct = stack.first.series.modality in CT_MODALITIES and not _is_synthetic(stack)
    return is_ct and len(stack.slices) >= MIN_SLICES


def _is_synthetic(stack: Stack) -> bool:
    return "SYNTHETIC" in stack.first.image_type


def _why_unusable(stack: Stack) -> str:
    if _is_synthetic(stack):
        return SYNTHETIC
    if stack.first.series.modality not in CT_MODALITIES:
        return not_ct(stack.first.series.modality)
    if len(stack.slices) == 1 and stack.repeats:
        return "The slices all record the same position; export the series again with its geometry."
    return too_few_slices(len(stack.slices))


def _merit(stack: Stack) -> tuple:
    first = stack.first
    return (
        _is_usable(stack),
        len(stack.slices) >= MIN_SLICES,
        not _PROJECTION.search(" ".join(first.image_type)),
        not _OTHER_BODY_PART.search(first.series.body_part) or "HEAD" in first.series.body_part,
        stack.length_mm >= _EAR_MM,
        -round(stack.slice_mm, 1),
        stack.pixel_mm[0] * first.shape[1] >= _BOTH_EARS_MM,  # not one ear's enlarged field, if both are to be had
        first.image_type[:1] == ("ORIGINAL",),
        bool(_SHARP_KERNEL.search(first.kernel)),
        -round(stack.pixel_mm.max(), 2),
        len(stack.slices),
    )


def _study(stack: Stack) -> tuple[tuple[str, str], str]:
    return stack.first.series.patient, stack.first.series.study


def _named(usable: list[Stack], stacks: list[Stack]) -> dict[Stack, str]:
    """`3` is series 3, `2:3` is that of the second study, and `3.1` and `3.2` share the number."""
    studies = list(dict.fromkeys(map(_study, stacks)))
    prefixes = {study: f"{n}:" * (len(studies) > 1) for n, study in enumerate(studies, 1)}
    stems = [f"{prefixes[_study(stack)]}{stack.first.series.number}" for stack in usable]
    counts = Counter(stems)
    return {
        stack: stem if counts[stem] == 1 else f"{stem}.{stems[: n + 1].count(stem)}"
        for n, (stack, stem) in enumerate(zip(usable, stems))
    }


def _listing(named: dict[Stack, str]) -> str:
    patients = list(dict.fromkeys(stack.first.series.patient for stack in named))
    entries = []
    for stack, name in list(named.items())[:_MAX_LISTED]:
        whose = f"patient {patients.index(stack.first.series.patient) + 1}, " * (len(patients) > 1)
        sizes = f"{len(stack.slices)} slices of {stack.slice_mm:.3g} mm, {stack.pixel_mm.max():.2g} mm pixels"
        entries.append(f"{name} ({whose}{sizes})")
    return ", ".join(entries) + f" and {len(named) - _MAX_LISTED} more" * (len(named) > _MAX_LISTED)
