"""CochlearMAR's outputs in the scene."""

from __future__ import annotations

from typing import Any

from slicer.i18n import tr as _

from CochlearCTLib.frames import Node
from CochlearCTLib.landmarks import Landmarks, earTitle
from CochlearCTLib.placement import Placement
from CochlearCTLib.results import Result
from CochlearCTLib.views import setBoneWindow
from CochlearMARLib.comparison import showComparison


class RestoredEars(Result):
    MODULE = "CochlearMAR"

    def syntheticNode(self, side: str) -> Node | None:
        """The synthetic Pre-CT; None if the ear was not found or it was `withheld`."""
        return self.outputs[f"{side}.synthetic"]

    def realNode(self, side: str) -> Node | None:
        """The part of the real Pre-CT around that ear, registered to the scan."""
        return self.outputs[f"{side}.real"]

    def withheld(self, side: str) -> str | None:
        """Why one of the `sides` has no synthetic Pre-CT."""
        return self.data["ears"][side]["withheld"]

    def comparison(self, side: str) -> dict[str, Any]:
        """MSSIM against the real Pre-CT, as `["post" or "synthetic"]["box" or "cochlea"]`; or `["withheld"]`."""
        return self.data["ears"][side]["comparison"] or {}

    def canShow(self, side: str) -> bool:
        return bool(self.outputs.attached(f"{side}.synthetic"))

    def show(self, side: str) -> None:
        """Set up linked before-and-after views on the cochlea."""
        rows = [self.scan, self.outputs.attached(f"{side}.synthetic"), self.outputs.attached(f"{side}.real")]
        Landmarks.showMarkupsOf(None)  # they would cover the cochlea
        setBoneWindow(self.scan)
        if rows[1]:
            setBoneWindow(rows[1], like=self.scan)
        showComparison(list(filter(None, rows)), self.toWorld(self.data["ears"][side]["centre"]))

    def store(self, placement: Placement, reply: dict[str, Any], preCT: Node | None) -> None:
        volumes = reply.pop("volumes")
        self.begin(placement, reply)
        self.record.SetNodeReferenceID("preCT", preCT.GetID() if preCT else None)
        for side, made in volumes.items():
            ear = earTitle(side)
            name = _("SYNTHETIC Pre-CT, {ear}").format(ear=ear)
            if node := self.putVolume(f"{side}.synthetic", name, made["synthetic"]):
                setBoneWindow(node, like=self.scan)
            name = _("Registered real Pre-CT, {ear}").format(ear=ear)
            if node := self.putVolume(f"{side}.real", name, made["real"]):
                setBoneWindow(node, like=preCT)
