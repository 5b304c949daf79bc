"""What the worker needs to write a result, as it now stands, to files."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from cochlearct import Refusal
from cochlearct.geometry import transform
from CochlearCTLib.dicom import dicomFiles
from CochlearCTLib.frames import Node, frameOf, frameToWorld
from CochlearCTLib.volumes import readVolume
from CochlearMARLib.anatomy import cochleaFrom
from CochlearMARLib.result import RestoredEars

_NOT_FITTED = "The last run kept no fitted anatomy; turn the segmentation on, and press Apply."


def reportArguments(result: RestoredEars, folder: str | Path) -> dict[str, Any]:
    """Positions are those of the world now, so the saved markups lie on the scan as it is shown."""
    if any(map(result.needsRefit, result.sides)):
        raise Refusal(_("A cochlear point was moved after the fit; press Refit, or reset the points, first."))
    return {
        "scan": readVolume(result.scan),
        "ears": {side: _ear(result, side) for side in result.sides},
        "catalogue": result.case.catalogueText,
        "label": result.case.label,
        "models": _models(result),
        "notes": [*result.data["notes"], *result.sideWarnings],
        "folder": _absolute(folder),
    }


def _models(result: RestoredEars) -> dict[str, str]:
    finder = next(filter(None, (each.electrodes.model for each in result.implants)), None)
    return result.data.get("models", {"restore": result.data["model"]}) | ({"contacts": finder} if finder else {})


def _ear(result: RestoredEars, side: str) -> dict[str, Any]:
    ear, toWorld, implant = result.data["ears"][side], np.linalg.inv(result.fromWorld), result.implant(side)
    cochlea, synthetic = cochleaFrom(result.verticesText(side)), _synthetic(result, side)
    contacts = implant.inputs() if implant else None
    if contacts:
        contacts["positions"] = transform(toWorld, np.reshape(contacts["positions"], (-1, 3)))
        contacts["entry"] = contacts["entry"] and transform(toWorld, contacts["entry"])
    return {
        "centre": transform(toWorld, ear["centre"]),
        "implanted": ear.get("implanted"),
        "pre_ct": readVolume(synthetic) if synthetic else None,
        "vertices": transform(toWorld, cochlea.vertices) if cochlea else None,
        "measures": result.measures(side),
        "held": result.isHeld(side),
        "anatomy_withheld": None if cochlea else result.anatomyWithheld(side) or _NOT_FITTED,
        "contacts": contacts,
    }


def exportArguments(result: RestoredEars, folder: str | Path) -> dict[str, Any]:
    if not (files := dicomFiles(result.scan)):
        raise Refusal(_("This scan's files are not in Slicer's DICOM database; load it with the DICOM module."))
    images = {side: readVolume(node) for side in result.sides if (node := _synthetic(result, side))}
    if not images:
        raise Refusal(_("This scan has no synthetic Pre-CT as the network made it; press Apply."))
    return {
        "scan": readVolume(result.scan),
        "images": images,
        "to_source": np.linalg.inv(frameToWorld(frameOf(result.scan))),
        "model": result.data["model"],
        "files": list(map(str, files)),
        "folder": _absolute(folder),
    }


def _synthetic(result: RestoredEars, side: str) -> Node | None:
    """One that was painted on or moved is no longer the network's."""
    return None if result.outputs.isEdited(f"{side}.synthetic") else result.syntheticNode(side)


def _absolute(folder: str | Path) -> str:
    return str(Path(folder).expanduser().absolute())
