"""A fitted cochlea as a segmentation, and as rows of measurements."""

from __future__ import annotations

import json
from functools import lru_cache
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from cochlearct.anatomy.result import COLOURS, INFERRED
from cochlearct.anatomy.shape import STRUCTURES, Cochlea
from cochlearct.geometry import affine, transform
from cochlearct.volume import Volume
from CochlearCTLib.frames import Node
from CochlearCTLib.segmentations import writeSegmentation


@lru_cache(maxsize=8)
def cochleaFrom(verticesText: str) -> Cochlea | None:
    """From the JSON that a result keeps. It is needed at every step of a drag."""
    vertices = json.loads(verticesText or "null")
    return Cochlea(np.array(vertices)) if vertices else None


def writeCochlea(node: Node, vertices: np.ndarray, toParent: np.ndarray, *, translucent: bool) -> None:
    """The voxels lie along the parent's axes, so that a sheared or mirrored parent does not skew them."""
    from cochlearct.anatomy.meshes import label_map  # not at the top: this file runs at every start-up

    units = affine(np.cbrt(abs(np.linalg.det(toParent))) * np.eye(3))  # the parent's may not be millimetres
    labels = label_map(Cochlea(transform(np.linalg.inv(units) @ toParent, vertices)))
    names = (_("Scala tympani"), _("Scala vestibuli"), _("Modiolus"))
    segments = {key: (name, COLOURS[key]) for key, name in zip(STRUCTURES, names)}
    writeSegmentation(node, Volume(labels.array, units @ labels.affine), segments)
    node.SetDescription(INFERRED)
    node.GetDisplayNode().SetOpacity3D(0.25 if translucent else 1.0)


def measureTexts(measures: dict[str, Any]) -> dict[str, str]:
    """By title, with no more digits than the fit supports."""
    formats = {
        "a_mm": (_("A, basal diameter (mm)"), ".1f"),
        "b_mm": (_("B, basal width (mm)"), ".1f"),
        "height_mm": (_("Height (mm)"), ".1f"),
        "turns": (_("Turns"), ".1f"),
        "lateral_wall_mm": (_("Lateral wall length (mm)"), ".0f"),
        "duct_length_mm": (_("Duct length (mm)"), ".0f"),
        "scala_tympani_mm3": (_("Scala tympani (mm³)"), ".0f"),
        "scala_vestibuli_mm3": (_("Scala vestibuli (mm³)"), ".0f"),
        "score": (_("Fit score (1 is perfect)"), ".2f"),
    }
    sources = {"scan": _("The scan"), "synthetic_pre_ct": _("Synthetic Pre-CT"), "pre_ct": _("Real Pre-CT")}
    texts = {title: format(measures[key], spec) for key, (title, spec) in formats.items()}
    return {**texts, _("Fitted to"): sources[measures["source"]]}
