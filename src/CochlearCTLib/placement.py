"""The state of a scan when a run began, to tell later whether the results still describe it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from cochlearct.geometry import nearest_rotation, transform
from CochlearCTLib.frames import Node, frameOf, frameToWorld, indexToWorld, lattice
from CochlearCTLib.volumes import checksum, hasVoxels

_SAME_MM = 0.01


@dataclass(frozen=True, eq=False)
class Placement:
    """Its positions, and those in a result, are LPS in the world as it was then."""

    checksum: int
    probes: np.ndarray
    frameToWorld: np.ndarray

    @classmethod
    def of(cls, scan: Node) -> Placement:
        return cls(checksum(scan), _probes(scan), frameToWorld(frameOf(scan)))

    @property
    def toFrame(self) -> np.ndarray:
        return np.linalg.inv(self.frameToWorld)

    def motion(self, frame: Node | None) -> np.ndarray:
        """From the world as it was to the world now, for results that are under `frame`."""
        return frameToWorld(frame) @ self.toFrame

    def holds(self, scan: Node, frame: Node | None) -> bool:
        """Whether results under `frame` still lie on the scan. A mirror does not count: it swaps the sides."""
        if not hasVoxels(scan) or (frame and not frame.IsTransformToWorldLinear()):
            return False
        motion = self.motion(frame)
        return (
            np.allclose(motion[:3, :3], nearest_rotation(motion[:3, :3]), atol=1e-3)
            and np.allclose(transform(motion, self.probes), _probes(scan), rtol=0, atol=_SAME_MM)
            and checksum(scan) == self.checksum
        )


def _probes(scan: Node) -> np.ndarray:
    return indexToWorld(scan, lattice(scan.GetImageData().GetDimensions(), 3)).reshape(-1, 3)
