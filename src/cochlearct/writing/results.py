"""A result as a folder of files that 3D Slicer opens."""

from __future__ import annotations

import errno
import json
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from cochlearct.anatomy.result import POINT_NAMES
from cochlearct.writing import names
from cochlearct.writing.anatomy import write_anatomy
from cochlearct.writing.document import Result, document, parts
from cochlearct.writing.folder import replacing
from cochlearct.writing.volumes import write_volume

_MARKUPS_SCHEMA = (
    "https://raw.githubusercontent.com/slicer/slicer/master/"
    "Modules/Loadable/Markups/Resources/Schema/markups-schema-v1.0.3.json#"
)


def save(result: Result, folder: str | PathLike[str]) -> Path:
    """Write a result in place of any earlier one in the folder, and return the path of its result.json.

    Example:
        >>> save(cochlearct.restore("head.nrrd"), "results")  # doctest: +SKIP
    """
    folder = Path(folder).expanduser()
    location, restored, analysed = parts(result)
    with replacing(folder) as staging:
        for side, ear in location.ears.items() if location else ():
            _write_json(_markups(ear.landmarks, ear.extrapolated), staging / names.LANDMARKS.format(side=side))
            _write_transform(ear.to_atlas, staging / names.TO_ATLAS.format(side=side))
        for side, each in restored.items():
            if each.pre_ct:
                write_volume(replace(each.pre_ct, synthetic=True), staging / names.PRE_CT.format(side=side))
        for side, anatomy in ((side, each.anatomy) for side, each in analysed.items()):
            if anatomy:
                write_anatomy(anatomy, side, staging)
                points = {name: anatomy.cochlea.point(name) for name in POINT_NAMES}
                _write_json(_markups(points), staging / names.POINTS.format(side=side))
        _write_json(document(result), staging / names.RESULT)
    return folder / names.RESULT


def _markups(landmarks: dict[str, np.ndarray], extrapolated: tuple[str, ...] = ()) -> dict[str, Any]:
    points = [
        {
            "label": name,
            "description": "extrapolated: outside the scan" if name in extrapolated else "",
            "position": np.asarray(point, float).round(3).tolist(),
            "positionStatus": "defined",
        }
        for name, point in landmarks.items()
    ]
    markup = {"type": "Fiducial", "coordinateSystem": "LPS", "coordinateUnits": "mm", "controlPoints": points}
    return {"@schema": _MARKUPS_SCHEMA, "markups": [markup]}


def _write_transform(to_atlas: np.ndarray, path: Path) -> None:
    """An ITK file holds the transform that resamples: from the atlas's points to the scan's."""
    import SimpleITK as sitk

    from_atlas = np.linalg.inv(np.asarray(to_atlas, float))
    try:
        sitk.AffineTransform(from_atlas[:3, :3].ravel().tolist(), from_atlas[:3, 3].tolist()).WriteTransform(str(path))
    except RuntimeError as error:
        raise OSError(errno.EIO, "the transform could not be written", str(path)) from error


def _write_json(content: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(content, indent=2, allow_nan=False) + "\n", encoding="utf-8")
