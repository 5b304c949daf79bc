"""The atlas landmarks that ears are aligned to: the built-in ones, or the user's."""

from __future__ import annotations

from slicer.i18n import tr as _

from cochlearct import Refusal
from cochlearct.atlas import atlas_landmarks
from cochlearct.geometry import fit_rigid
from cochlearct.landmarks import LANDMARKS
from CochlearCTLib.frames import Node, placedPoints, plainLabel
from CochlearCTLib.pointlists import earTitle
from CochlearCTLib.worker.points import Points, named, pairs


def atlasPoints(lists: dict[str, Node | None]) -> dict[str, Points]:
    """With no list, the built-in atlas. A side with no list of its own gets no transform."""
    builtIn: dict[str, Points] = {side: named(points) for side, points in atlas_landmarks().items()}
    own = {side: _read(side, node, builtIn) for side, node in lists.items() if node}
    return own or builtIn


def _read(side: str, node: Node, builtIn: dict[str, Points]) -> Points:
    points = {}
    for index, position in placedPoints(node).items():
        label = plainLabel(node, index)
        for name in filter(label.endswith, LANDMARKS):
            if name in points:
                text = _("{ear} of the atlas: two points are labelled {name}; give each ear its own list.")
                raise Refusal(text.format(ear=earTitle(side), name=name))
            points[name] = position
    if missing := [name for name in LANDMARKS if name not in points]:
        text = _("{ear} of the atlas: add points labelled {names}.")
        raise Refusal(text.format(ear=earTitle(side), names=", ".join(missing)))
    # Seven landmarks have a handedness, so a list from the other ear shows, wherever the atlas lies.
    if min(builtIn, key=lambda each: fit_rigid(*pairs(points, builtIn[each]))[1]) != side:
        text = _("{ear} of the atlas: its points have the shape of the other ear; select the list for that side.")
        raise Refusal(text.format(ear=earTitle(side)))
    return points
