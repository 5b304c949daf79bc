"""CochlearMAR's outputs in the scene."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from slicer.i18n import tr as _

from cochlearct import Refusal
from cochlearct.anatomy.result import INFERRED, POINT_NAMES
from cochlearct.electrodes.predicting import predict
from cochlearct.electrodes.result import Prediction
from cochlearct.landmarks import SIDES
from CochlearCTLib.frames import Node
from CochlearCTLib.placement import Placement
from CochlearCTLib.pointlists import MOVED_MM, PointLists, earTitle
from CochlearCTLib.tables import writeTable
from CochlearCTLib.views import setBoneWindow
from CochlearCTLib.worker.contacts import catalogue_of
from CochlearMARLib.anatomy import cochleaFrom, measureTexts, writeCochlea
from CochlearMARLib.case import Case
from CochlearMARLib.contactviews import showContacts
from CochlearMARLib.implant import Implant
from CochlearMARLib.layouts import COCHLEAR_LAYOUT, isLayout
from CochlearMARLib.showing import showCochlea, showComparison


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

    @property
    def case(self) -> Case:
        return Case(self.scan)

    @property
    def implants(self) -> list[Implant]:
        """One for each ear that is not known to be without an implant, the right first."""
        ears = self.data["ears"]
        return [Implant(self, side) for side in sorted(ears, reverse=True) if ears[side].get("implanted") is not False]

    @property
    def sideWarnings(self) -> list[str]:
        text = _("{ear}: you named an array, but no implant was found there; check the side.")
        named = [side for side in SIDES if self.case.array(side) and not self.implant(side)]
        return [text.format(ear=earTitle(side)) for side in named]

    def implant(self, side: str) -> Implant | None:
        """The contacts and the findings; None if the ear was not found or holds no implant."""
        return next((each for each in self.implants if each.side == side), None)

    def predictions(self, side: str) -> tuple[Prediction, ...]:
        """How far each array would reach, in an ear that has anatomy and no implant."""
        return () if self.implant(side) else _predicted(self.verticesText(side), self.case.catalogueText)

    def verticesText(self, side: str) -> str:
        """Kept apart from `data`, which is parsed often."""
        return self.record.GetParameter(f"{side}.vertices") if side in self.sides else ""

    def isHeld(self, side: str) -> bool:
        """Whether the user's points held the last fit."""
        return bool(self.data["ears"][side]["held"])

    def canReset(self, side: str) -> bool:
        return self.isCorrected(side) or self.isHeld(side)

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
        """The `positions` of each ear whose points the user has moved."""
        ears = {side: self.positions(side) for side in self.sides if self.isCorrected(side)}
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
        showComparison(list(filter(None, rows)), self.toWorld(self.data["ears"][side]["centre"]))
        self._dressViews(side)

    def showCochlea(self, side: str) -> None:
        """Set up the cochlear view, on the image that the anatomy was fitted to."""
        if side not in self.sides or not self.measures(side) or not self.isCurrent:
            raise Refusal(_("This ear has no current anatomy, so its cochlear axis is not known."))
        fit = self.data["ears"][side]["anatomy"]
        kind = {"synthetic_pre_ct": "synthetic", "pre_ct": "real"}.get(fit["measures"]["source"])
        image = self.outputs.attached(f"{side}.{kind}") if kind else None
        showCochlea(image or self.scan, *(self.toWorld(fit["points"][name]) for name in POINT_NAMES))
        self._dressViews(side)

    def showContacts(self, side: str) -> None:
        """Set up the contact view, on the scan itself."""
        if not (implant := self.implant(side)) or not self.isCurrent:
            raise Refusal(_("This ear has no current contacts to show."))
        showContacts(implant)

    def showOverlays(self) -> None:
        """The cochlear view's basal plane runs between the scalae, so a contact near it would seem to be in either."""
        super().showOverlays()
        for node in filter(None, (each.contactsNode for each in self.implants)):
            node.GetDisplayNode().SetVisibility2D(not isLayout(COCHLEAR_LAYOUT))

    def _dressViews(self, side: str) -> None:
        self.showOverlays()
        setBoneWindow(self.scan)
        if synthetic := self.outputs.attached(f"{side}.synthetic"):
            setBoneWindow(synthetic, like=self.scan)

    def derive(self) -> None:
        for implant in self.implants:
            implant.derive()

    def store(self, placement: Placement, reply: dict[str, Any], preCT: Node | None) -> None:
        """Take up a run. Points that the user moved stay, and so do contacts that were edited."""
        volumes, ears = reply.pop("volumes"), reply["ears"]
        vertices = {side: ear["anatomy"].pop("vertices", None) for side, ear in ears.items()}
        corrected = [side for side, ear in ears.items() if ear["anatomy"] and self.isCorrected(side)]
        lists = [Implant(self, side).list for side in self.sides] if self.isCurrent else []
        kept = [each for each in lists if each.isEdited and ears.get(each.side, {}).get("contacts")]
        for each in kept:
            each.update(found=self.moved(each.state["found"]))
        self._beginCarrying(placement, reply, [*map(self._role, corrected), *(each.role for each in kept)])
        self.record.SetNodeReferenceID("preCT", preCT.GetID() if preCT else None)
        for side, made in volumes.items():
            self._putEar(side, made, vertices[side], keepPoints=side in corrected)
            Implant(self, side).putNodes(keepList=any(each.side == side for each in kept))

    def storeRefit(self, reply: dict[str, Any], *, reset: bool) -> None:
        """Take up some ears, given in the coordinates of `data`. No node of another ear is touched."""
        data, ears = self.data, reply["ears"]
        vertices = {side: ear["anatomy"].pop("vertices", None) for side, ear in ears.items()}
        notes = list(dict.fromkeys([*data["notes"], *reply["notes"]]))
        self.record.UnsetParameter("setAside")
        self._writeData({**data, "ears": data["ears"] | ears, "notes": notes})
        for side, made in reply["volumes"].items():
            if reset and self.isCorrected(side):
                self.outputs.accept(self._role(side))
            self._putEar(side, made, vertices[side], keepPoints=self.isCorrected(side))
            implant = Implant(self, side)
            implant.putNodes(keepList=implant.list.isEdited)

    def _putEar(self, side: str, made: dict[str, Any], vertices: np.ndarray | None, *, keepPoints: bool) -> None:
        name = _("SYNTHETIC Pre-CT, {ear}").format(ear=earTitle(side))
        if node := self.putVolume(f"{side}.synthetic", name, made["synthetic"]):
            setBoneWindow(node, like=self.scan)
        name = _("Registered real Pre-CT, {ear}").format(ear=earTitle(side))
        if node := self.putVolume(f"{side}.real", name, made["real"]):
            setBoneWindow(node, like=self.record.GetNodeReference("preCT"))
        self.write(f"{side}.vertices", None if vertices is None else vertices.astype(float).round(4))
        self._putSegmentation(side, vertices)
        self._putMeasurements(side)
        if not keepPoints:
            self._putFitPoints(side)

    def _putSegmentation(self, side: str, vertices: np.ndarray | None) -> None:
        role, name = f"{side}.segmentation", _("{ear} anatomy").format(ear=earTitle(side))
        if vertices is None:
            self.outputs.drop(role)
            return

        def write(node: Node) -> None:
            writeCochlea(node, vertices, self.placement.toFrame, translucent=bool(self.implant(side)))

        self.outputs.put(role, "vtkMRMLSegmentationNode", name, write)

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


@lru_cache(maxsize=8)
def _predicted(verticesText: str, catalogueText: str | None) -> tuple[Prediction, ...]:
    cochlea = cochleaFrom(verticesText)
    return predict(cochlea, catalogue_of(catalogueText)) if cochlea else ()
