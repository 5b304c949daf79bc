"""The two methods that segment a Post-CT directly.

Wang et al. 2019 give only their outlines (after Reda et al. 2014), so these are our reading of them.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from cochlearct.anatomy.fitting import Fit, find_pose, fit_shape
from cochlearct.anatomy.model import ShapeModel
from cochlearct.anatomy.shape import Cochlea
from cochlearct.anatomy.view import View
from cochlearct.geometry import MIRROR, affine, transform
from cochlearct.intensity import GreyScale
from cochlearct.resampling import regrid, sample, tensor
from cochlearct.volume import Volume
from training.data.prepared import Labyrinth
from training.data.specimens import rigid_part
from training.randomness import Rng, Warp, rotation, white

_ARTIFACT_MM = 1.5


def _clear_of_the_array(model: ShapeModel) -> ShapeModel:
    """Only the labyrinth away from the first two turns of the scala tympani is trusted."""
    path = model.mean.tubes[0].mean(1)[:96]
    gap_mm = np.linalg.norm(model.surroundings[:, None] - path, axis=-1).min(1)
    return replace(model, surroundings=model.surroundings[gap_mm > _ARTIFACT_MM])


def other_ear(rng: Rng, pre: Volume, centre: np.ndarray) -> tuple[Volume, np.ndarray]:
    """A simulated opposite ear, and the rough map to it. Ears differ a quarter as much as people [Hussain 2023]."""
    block = pre.crop(centre, 14)
    linear = rotation(rng, 3) * np.exp(rng.normal(0, 0.009) + rng.normal(0, 0.008, 3))
    warp = Warp.random(rng, block.grid, affine(linear, centre - linear @ centre), {6: 0.04, 2.5: 0.015})
    hu = sample(tensor(block.array), block.grid, warp.sources()) + 40 * white(rng, block.array.shape)
    return Volume(hu.numpy(), MIRROR @ block.affine), MIRROR


def post_ct_seg_1(model: ShapeModel, post: View, start: np.ndarray, other: Volume, to_other: np.ndarray) -> Cochlea:
    """Segment the unimplanted ear, mirror it, and register its labyrinth to the implanted one."""
    view = View(other, GreyScale(), transform(to_other @ start, model.mean.centre), other.grid)
    fit = fit_shape(model, view, find_pose(model, view, to_other @ start))
    image = regrid(view.hu.clamp(min=0), view.grid, model.image_grid.moved(fit.pose))
    pose = find_pose(replace(_clear_of_the_array(model), image=image), post, start).pose
    return Fit(pose, fit.weights).cochlea(model)


class Library:
    """PostCTseg2: of a library of labyrinths, take the one that registers best to the Post-CT, with its scalae."""

    def __init__(self, model: ShapeModel, labyrinths: list[Labyrinth]) -> None:
        self.model, self.entries = _clear_of_the_array(model), []
        for labyrinth in labyrinths:
            pose, specimen = rigid_part(labyrinth.from_mean), labyrinth.specimen
            image = regrid(specimen.wet, specimen.grid, model.image_grid.moved(pose))
            self.entries.append(
                (replace(self.model, image=image), transform(np.linalg.inv(pose), labyrinth.cochlea.vertices))
            )

    def post_ct_seg_2(self, post: View, start: np.ndarray) -> Cochlea:
        start = find_pose(self.model, post, start).pose
        fits = [(find_pose(model, post, start, widely=False), vertices) for model, vertices in self.entries]
        fit, vertices = max(fits, key=lambda pair: pair[0].correlation)
        return Cochlea(transform(fit.pose, vertices))
