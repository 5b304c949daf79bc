from __future__ import annotations

from pathlib import Path
from typing import Any

from slicer.i18n import tr as _

from cochlearct import Refusal
from CochlearCTLib.frames import Node
from CochlearCTLib.jobs import Job
from CochlearCTLib.logic import Logic
from CochlearCTLib.placement import Placement
from CochlearCTLib.volumes import readVolume
from HeadLocNetLib.atlas import atlasPoints
from HeadLocNetLib.result import LocatedEars


class HeadLocNetLogic(Logic[LocatedEars]):
    """Find the inner ears of a volume node.

    Example:
        ears = HeadLocNetLogic().process(scan, roi=True)
        ears.content, ears.landmarksNode("left"), ears.transformNode("left")
    """

    RESULT = LocatedEars

    def start(
        self,
        scan: Node,
        *,
        roi: bool = False,
        crop: bool = False,
        heatMaps: bool = False,
        refine: bool = False,
        atlas: Node | None = None,
        atlasLeft: Node | None = None,
        atlasRight: Node | None = None,
        device: str = "auto",
        model: str | Path = "",
    ) -> Job:
        """Begin a run and return at once. `atlasLeft` and `atlasRight` are point lists on the volume `atlas`."""
        ownAtlas = bool(atlasLeft or atlasRight)
        if atlas and not ownAtlas:
            raise Refusal(_("Your atlas has no landmarks; select a point list for at least one of its ears."))
        if refine and ownAtlas and not atlas:
            raise Refusal(_("Refining needs the atlas's image; select the volume that its landmarks are on."))

        def arguments() -> dict[str, Any]:
            earlier = self.result(scan)
            return {
                "edits": {side: earlier.edits(side) for side in earlier.sides} if earlier else {},
                "atlas": readVolume(atlas) if atlas and refine else None,
                "atlas_points": atlasPoints({"left": atlasLeft, "right": atlasRight}),
                "refine": refine,
                "crop": crop,
                "heat_maps": heatMaps,
                "device": device,
                "model": str(model),
            }

        def store(result: LocatedEars, placement: Placement, reply: dict[str, Any]) -> None:
            result.store(placement, {**reply, "ownAtlas": ownAtlas}, roi)

        return self._submit("locate", scan, arguments, store)
