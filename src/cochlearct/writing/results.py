"""A result as a folder of files that 3D Slicer opens."""

from __future__ import annotations

import errno
import json
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np

from cochlearct.anatomy.result import POINT_NAMES, AnalysedEar, Analysis
from cochlearct.electrodes.tables import contacts_csv
from cochlearct.report.content import reported_ears
from cochlearct.writing import names
from cochlearct.writing.anatomy import write_anatomy
from cochlearct.writing.document import Result, document, model_names, parts
from cochlearct.writing.folder import replacing
from cochlearct.writing.markups import contacts_markups, markups
from cochlearct.writing.volumes import write_volume


def save(result: Result, folder: str | PathLike[str], *, label: str = "") -> Path:
    """Write a result in place of any earlier one in the folder, and return the path of its result.json.

    `label` heads each page of an analysis's report, and is written nowhere else.

    Example:
        >>> save(cochlearct.restore("head.nrrd"), "results")  # doctest: +SKIP
    """
    folder = Path(folder).expanduser()
    location, restored, analysed = parts(result)
    with replacing(folder) as staging:
        for side, ear in location.ears.items() if location else ():
            if ear.landmarks:
                outside = dict.fromkeys(ear.extrapolated, "extrapolated: outside the scan")
                _write_text(markups(ear.landmarks, outside), staging / names.LANDMARKS.format(side=side))
            if ear.to_atlas is not None:
                _write_transform(ear.to_atlas, staging / names.TO_ATLAS.format(side=side))
        for side, each in restored.items():
            if each.pre_ct:
                write_volume(replace(each.pre_ct, synthetic=True), staging / names.PRE_CT.format(side=side))
        for analysed_ear in analysed.values():
            _write_analysed(analysed_ear, staging)
        if isinstance(result, Analysis):
            from cochlearct.report.page import render_report

            page = render_report(reported_ears(result), label=label, models=model_names(result), notes=result.notes)
            _write_text(page, staging / names.REPORT)
        _write_text(json.dumps(document(result), indent=2, allow_nan=False) + "\n", staging / names.RESULT)
    return folder / names.RESULT


def _write_analysed(ear: AnalysedEar, folder: Path) -> None:
    if ear.anatomy:
        write_anatomy(ear.anatomy, ear.side, folder)
        points = {name: ear.anatomy.cochlea.point(name) for name in POINT_NAMES}
        _write_text(markups(points), folder / names.POINTS.format(side=ear.side))
    if ear.electrodes:
        _write_text(contacts_csv(ear.electrodes), folder / names.CONTACTS_CSV.format(side=ear.side))
        if ear.electrodes.contacts:
            _write_text(contacts_markups(ear.electrodes), folder / names.CONTACTS.format(side=ear.side))


def _write_transform(to_atlas: np.ndarray, path: Path) -> None:
    """An ITK file holds the transform that resamples: from the atlas's points to the scan's."""
    import SimpleITK as sitk

    from_atlas = np.linalg.inv(np.asarray(to_atlas, float))
    try:
        sitk.AffineTransform(from_atlas[:3, :3].ravel().tolist(), from_atlas[:3, 3].tolist()).WriteTransform(str(path))
    except RuntimeError as error:
        raise OSError(errno.EIO, "the transform could not be written", str(path)) from error


def _write_text(text: str, path: Path) -> None:
    path.write_bytes(text.encode())
