"""DICOM as clinics export it: find the files, read their headers, choose a stack of slices, and assemble it."""

from __future__ import annotations

from pathlib import Path

from cochlearct.errors import Refusal
from cochlearct.progress import Progress, part
from cochlearct.reading.dicom.assembly import assemble
from cochlearct.reading.dicom.choice import choose
from cochlearct.reading.dicom.files import File, files_of, quiet_pydicom
from cochlearct.reading.dicom.headers import Survey, survey
from cochlearct.reading.dicom.stacks import Stack, stacks_of
from cochlearct.reading.limits import CT_MODALITIES, UNORIENTED, not_ct
from cochlearct.volume import Volume


def read_dicom(path: Path, series: str | None, progress: Progress) -> tuple[Volume, tuple[str, ...]]:
    with files_of(path) as files:
        return read_files(files, series, progress)


def read_files(files: list[File], series: str | None, progress: Progress) -> tuple[Volume, tuple[str, ...]]:
    stack, choice_notes = chosen_stack(files, series, part(progress, 0, 0.4))
    with quiet_pydicom():
        volume, slice_notes = assemble(stack, part(progress, 0.4, 1))
    return volume, choice_notes + slice_notes


def chosen_stack(files: list[File], series: str | None, progress: Progress) -> tuple[Stack, tuple[str, ...]]:
    """The slices that `read_files` reads, from the headers alone."""
    with quiet_pydicom():
        found = survey(files, progress)
    if not found.slices:
        raise Refusal(_why_nothing(found))
    if len(files) == len(found.slices) == 1:
        raise Refusal("The scan is a single DICOM slice; give the folder that holds the whole series.")
    stack, notes = choose(stacks_of(found.slices), series)
    for file, series_uid in found.damaged:
        if series_uid in ("", stack.first.series.uid):  # damage in another series does no harm
            raise Refusal(file.damaged)
    return stack, notes


def _why_nothing(found: Survey) -> str:
    if found.damaged:
        return found.damaged[0][0].damaged
    if not found.unplaced:
        return "No DICOM image was found; give a folder or zip of DICOM files, or a NRRD, NIfTI or MetaImage file."
    others = found.unplaced - set(CT_MODALITIES)
    return not_ct(min(others)) if others and "CT" not in found.unplaced else UNORIENTED
