"""Made-up results, so that writing and the command line are tested without the networks."""

import numpy as np
from scipy.spatial.transform import Rotation

from cochlearct import Volume
from cochlearct.geometry import affine
from cochlearct.landmarks import CONTENTS, LANDMARKS
from cochlearct.locating.result import Ear, Location
from cochlearct.restoring.result import Restoration, RestoredEar

TO_ATLAS = affine(Rotation.from_euler("xyz", [10, -20, 30], degrees=True).as_matrix(), [5, -7, 11])
NO_IMPLANT = "The ear holds no implant."


def location(content="both"):
    sides = {"both": ["left", "right"], "neither": []}.get(content, [content])
    ears = {side: _ear(side) for side in sides}
    return Location(content, {name: np.float32(name == content) for name in CONTENTS}, ears, "locator", "cpu")


def _ear(side):
    x = 40.0 if side == "left" else -40.0
    landmarks = {name: np.array([x + n, 2.0 * n, -3.0 - n]) for n, name in enumerate(LANDMARKS)}
    return Ear(side, landmarks, ("mastoid",), 0.98, TO_ATLAS, 1.25)


def restoration():
    voxels = np.random.default_rng(0).integers(-1000, 2000, (30, 30, 30), np.int16)
    pre_ct = Volume(voxels, affine([[0.4, 0, 0], [0, 0.38, 0], [0, -0.12, 0.4]], [-46, 2, -13]), synthetic=True)
    ears = {
        "left": RestoredEar("left", np.array([44.0, 8, -7]), np.False_, None, NO_IMPLANT),
        "right": RestoredEar("right", np.array([-36.0, 8, -7]), np.True_, pre_ct, None),
    }
    return Restoration(location(), ears, "generator", "cpu", ("CUDA failed, so the [bold]CPU[/bold] was used.",))


def contents(folder):
    return {path.name: path.read_bytes() if path.is_file() else None for path in folder.iterdir()}
