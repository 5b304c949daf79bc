"""CochlearMAR's jobs that write files: the report, and the synthetic image as DICOM. Neither runs a network."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from io import FileIO
from pathlib import Path
from typing import Any

import numpy as np

from cochlearct import Refusal
from cochlearct.anatomy.result import Anatomy
from cochlearct.anatomy.shape import Cochlea
from cochlearct.electrodes.predicting import predict
from cochlearct.electrodes.tables import contacts_csv
from cochlearct.geometry import transform
from cochlearct.landmarks import SIDES
from cochlearct.progress import Progress, part
from cochlearct.report.content import ReportedEar
from cochlearct.volume import Grid, Volume
from cochlearct.writing import names
from CochlearCTLib.worker.contacts import catalogue_of, measured
from CochlearCTLib.worker.warping import WarpedVolume, straighten

_REPORTED = {names.REPORT, *(name.format(side=side) for name in (names.CONTACTS, names.CONTACTS_CSV) for side in SIDES)}
_SAME_SCAN = 0.97  # a correlation at the ear; resampling keeps more, and a shift of half a millimetre less


def report(
    *,
    scan: Volume | WarpedVolume,
    ears: dict[str, dict[str, Any]],
    catalogue: str | None,
    label: str,
    models: dict[str, str],
    notes: list[str],
    folder: str,
    progress: Progress,
) -> dict[str, Any]:
    """Replaces an earlier report in the folder, and nothing else."""
    progress(0.0, "Drawing the report")
    from cochlearct.report.page import render_report
    from cochlearct.writing.folder import replacing
    from cochlearct.writing.markups import contacts_markups

    if any(Path(folder, name).exists() for name in set(names.ALL) - _REPORTED):
        raise Refusal("That folder holds the command line's results, which this report may contradict; choose another.")
    volume = straighten(scan)
    reported = [_reported(side, volume, catalogue, **ears[side]) for side in sorted(ears, reverse=True)]
    texts = {names.REPORT: render_report(reported, label=label, models=models, notes=notes)}
    for electrodes in filter(None, (ear.electrodes for ear in reported)):
        texts[names.CONTACTS_CSV.format(side=electrodes.side)] = contacts_csv(electrodes)
        if electrodes.contacts:
            texts[names.CONTACTS.format(side=electrodes.side)] = contacts_markups(electrodes)
    with replacing(Path(folder)) as staging:
        for name, text in texts.items():
            (staging / name).write_bytes(text.encode())
    return {"path": str(Path(folder, names.REPORT))}


def _reported(
    side: str,
    scan: Volume,
    catalogue: str | None,
    *,
    vertices: np.ndarray | None,
    measures: dict[str, Any],
    held: bool,
    contacts: dict[str, Any] | None,
    **fields: Any,
) -> ReportedEar:
    cochlea = None if vertices is None else Cochlea(vertices)
    return ReportedEar(
        side,
        scan=scan,
        anatomy=Anatomy(cochlea, measures["source"], measures["score"], held) if cochlea else None,
        electrodes=measured(side, cochlea, **contacts) if contacts else None,
        predictions=predict(cochlea, catalogue_of(catalogue)) if cochlea and not contacts else (),
        **fields,
    )


def export(
    *,
    scan: Volume | WarpedVolume,
    images: dict[str, Volume],
    to_source: np.ndarray,
    files: list[str],
    model: str,
    folder: str,
    progress: Progress,
) -> dict[str, Any]:
    """`to_source` takes the scan and the images to the frame of reference of the DICOM `files`."""
    from cochlearct.reading.dicom import read_files
    from cochlearct.reading.dicom.files import File
    from cochlearct.writing.export import source_header, write_export

    sources = [File(f"number {n}", partial(FileIO, file)) for n, file in enumerate(files, 1)]
    original, volume = read_files(sources, None, part(progress, 0, 0.7))[0], straighten(scan)
    volume, *moved = (replace(each, affine=to_source @ each.affine) for each in (volume, *images.values()))
    for image in moved:
        _check_in_place(volume, original, image)
    progress(0.7, "Writing the DICOM files")
    write_export(dict(zip(images, moved)), source_header(sources, None), Path(folder), model=model)
    return {"path": folder}


def _check_in_place(scan: Volume, original: Volume, image: Volume) -> None:
    """Slicer keeps a volume's DICOM references when a transform is hardened on it, or its voxels are changed."""
    from scipy.ndimage import map_coordinates

    around = Grid.around(image.grid.centre, (24, 24, 24), 1.0)
    points = transform(around.affine, np.indices(around.shape).reshape(3, -1).T)
    points = points[scan.grid.depth_mm(points) > 1]
    values = [
        map_coordinates(each.array, each.grid.index(points).T[::-1], output=float, order=1) for each in (scan, original)
    ]
    axes = image.affine[:3, :3] / image.grid.spacing_mm
    with np.errstate(invalid="ignore"):
        in_place = np.corrcoef(values)[0, 1] > _SAME_SCAN and np.allclose(axes.T @ axes, np.eye(3), atol=1e-3)
    if not in_place:
        raise Refusal(
            "The scan no longer lies where its DICOM files do, so the export would be misplaced; "
            "load it again with the DICOM module, and press Apply before you transform it."
        )
