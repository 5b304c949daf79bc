"""CochlearMAR's outputs in the scene."""

from __future__ import annotations

from typing import Any

import numpy as np
from slicer.i18n import tr as _

from cochlearct import Refusal
from cochlearct.anatomy.result import INFERRED, POINT_NAMES
from CochlearCTLib.frames import Node, frameOf
from CochlearCTLib.placement import Placement
from CochlearCTLib.pointlists import MOVED_MM, PointLists, earTitle
from CochlearCTLib.tables import writeTable
from CochlearCTLib.views import setBoneWindow
from CochlearCTLib.worker.points import pairs
from CochlearMARLib.anatomy import measureTexts, writeCochlea
from CochlearMARLib.showing import showCochlea, showComparison

_SAME_FIT_MM = 0.05


class RestoredEars(PointLists):
    MODULE = "CochlearMAR"
    POINTS = "points"

    def syntheticNode(self, side: str) -> Node | None:
        """The synthetic Pre-CT; None if the ear was not found or it was `withheld`."""
        return self.outputs[f"{side}.synthetic"]

    def realNode(self, side: str) -> Node | None:
        """The part of the real Pre-CT around that ear, registered to the scan."""
        return self.outputs[f"{side}.real"]

    def segmentationNode(self, side: str) -> Node | None:
        """The segments `scala_tympani`, `scala_vestibuli` and `modiolus`; None if there is no anatomy."""
        return self.outputs[f"{side}.segmentation"]

    def tableNode(self, side: str) -> Node | None:
        return self.outputs[f"{side}.measurements"]

    def pointsNode(self, side: str) -> Node | None:
        """The round window, base and apex. Move them and refit to correct the anatomy."""
        return self.outputs[f"{side}.points"]

    def withheld(self, side: str) -> str | None:
        """Why one of the `sides` has no synthetic Pre-CT."""
        return self.data["ears"][side]["withheld"]

    def anatomyWithheld(self, side: str) -> str | None:
        """Why one of the `sides` has no anatomy, if that was asked for."""
        return self.data["ears"][side]["anatomy"].get("withheld")

    def measures(self, side: str) -> dict[str, Any]:
        """The fields of the library's `Measures`, with the fit's `score` and `source`; empty if there is no anatomy."""
        return self.data["ears"][side]["anatomy"].get("measures", {})

    def comparison(self, side: str) -> dict[str, Any]:
        """MSSIM against the real Pre-CT, as `["post" or "synthetic"]["box" or "cochlea"]`; empty if not compared."""
        return self.data["ears"][side]["comparison"]

    def isHeld(self, side: str) -> bool:
        """Whether the user's points held the last fit."""
        return bool(self.data["ears"][side]["held"])

    def needsRefit(self, side: str) -> bool:
        """Whether its points have changed since the last fit."""
        if not self.isCorrected(side):
            return False
        ear, now = self.data["ears"][side], self.positions(side)
        fitted = ear["held"] or ear["anatomy"].get("points")
        return not fitted or any(
            name not in now or np.linalg.norm(now[name] - fitted[name]) > MOVED_MM for name in fitted
        )

    def corrections(self) -> dict[str, dict[str, np.ndarray]]:
        """The `worldPositions` of each ear whose points the user has moved."""
        ears = {side: self.worldPositions(side) for side in self.sides if self.isCorrected(side)}
        for side, points in ears.items():
            if len(points) < len(POINT_NAMES):
                text = _("{ear}: its round window, base or apex is not placed; place it, or reset the points.")
                raise Refusal(text.format(ear=earTitle(side)))
        return ears

    def canShow(self, side: str) -> bool:
        return bool(self.outputs.attached(f"{side}.synthetic"))

    def show(self, side: str) -> None:
        """Set up linked before-and-after views on the cochlea."""
        rows = [self.scan, self.outputs.attached(f"{side}.synthetic"), self.outputs.attached(f"{side}.real")]
        self._prepareViews(side)
        showComparison(list(filter(None, rows)), self.toWorld(self.data["ears"][side]["centre"]))

    def showCochlea(self, side: str) -> None:
        """Set up the cochlear view, on the image that the anatomy was fitted to."""
        if side not in self.sides or not self.measures(side) or not self.isCurrent:
            raise Refusal(_("This ear has no current anatomy, so its cochlear axis is not known."))
        fit = self.data["ears"][side]["anatomy"]
        kind = {"synthetic_pre_ct": "synthetic", "pre_ct": "real"}.get(fit["measures"]["source"])
        image = self.outputs.attached(f"{side}.{kind}") if kind else None
        self._prepareViews(side)
        showCochlea(image or self.scan, *(self.toWorld(fit["points"][name]) for name in POINT_NAMES))

    def _prepareViews(self, side: str) -> None:
        self.showOverlays()
        setBoneWindow(self.scan)
        if synthetic := self.outputs.attached(f"{side}.synthetic"):
            setBoneWindow(synthetic, like=self.scan)

    def store(
        self, placement: Placement, reply: dict[str, Any], preCT: Node | None, *, refit: bool, reset: bool
    ) -> None:
        """Points that the user moved stay, unless `reset`. A `refit` spares hand edits of a fit that it repeats."""
        volumes, ears = reply.pop("volumes"), reply["ears"]
        vertices = {side: ear["anatomy"].pop("vertices", None) for side, ear in ears.items()}
        corrected = [side for side, ear in ears.items() if ear["anatomy"] and self.isCorrected(side)]
        spared = [f"{side}.segmentation" for side, ear in ears.items() if refit and self._hasEditsOfSameFit(side, ear)]
        for side in corrected if reset else ():
            self.outputs.accept(self._role(side))
        carried = [] if reset else corrected
        self._beginCarrying(placement, reply, carried, keep=spared)
        self.record.SetNodeReferenceID("preCT", preCT.GetID() if preCT else None)
        for side, made in volumes.items():
            ear = earTitle(side)
            name = _("SYNTHETIC Pre-CT, {ear}").format(ear=ear)
            if node := self.putVolume(f"{side}.synthetic", name, made["synthetic"]):
                setBoneWindow(node, like=self.scan)
            name = _("Registered real Pre-CT, {ear}").format(ear=ear)
            if node := self.putVolume(f"{side}.real", name, made["real"]):
                setBoneWindow(node, like=preCT)
            if f"{side}.segmentation" not in spared:
                self._putSegmentation(side, vertices[side])
            self._putMeasurements(side)
            if side not in carried:
                self._putFitPoints(side)

    def _hasEditsOfSameFit(self, side: str, new: dict[str, Any]) -> bool:
        role = f"{side}.segmentation"
        before, after = self.data["ears"][side]["anatomy"].get("points"), new["anatomy"].get("points")
        if not (before and after and self.outputs.attached(role) and self.outputs.isEdited(role)):
            return False
        unmoved = self.outputs["frame"] is frameOf(self.scan)  # under a new parent, it would have to be resampled
        return unmoved and np.allclose(*pairs(self.moved(before), after), rtol=0, atol=_SAME_FIT_MM)

    def _putSegmentation(self, side: str, vertices: np.ndarray | None) -> None:
        role, name = f"{side}.segmentation", _("{ear} anatomy").format(ear=earTitle(side))
        if vertices is None:
            self.outputs.drop(role)
            return
        toFrame = self.placement.toFrame
        self.outputs.put(role, "vtkMRMLSegmentationNode", name, lambda node: writeCochlea(node, vertices, toFrame))

    def _putMeasurements(self, side: str) -> None:
        role, name = f"{side}.measurements", _("{ear} measurements").format(ear=earTitle(side))
        if not self.measures(side):
            self.outputs.drop(role)
            return
        headers, rows = (
            [_("Measure"), earTitle(side)],
            [*measureTexts(self.measures(side)).items(), (_("Note"), INFERRED)],
        )
        self.outputs.put(role, "vtkMRMLTableNode", name, lambda node: writeTable(node, headers, rows))

    def _putFitPoints(self, side: str) -> None:
        if points := self.data["ears"][side]["anatomy"].get("points"):
            self._putPoints(side, _("{ear} cochlear points").format(ear=earTitle(side)), points)
        else:
            self.outputs.drop(self._role(side))
