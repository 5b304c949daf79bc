"""From a scan to a synthetic Pre-CT of each implanted ear."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike

from cochlearct import DATA
from cochlearct.errors import Refusal
from cochlearct.intensity import AIR_HU, GreyScale, grey_scale
from cochlearct.landmarks import COCHLEA, LANDMARKS, SIDES
from cochlearct.locating.pipeline import locate
from cochlearct.locating.result import Location
from cochlearct.networks.devices import choose_device, mixed_precision, run_on
from cochlearct.networks.model_file import Model, ModelKind, load_model
from cochlearct.progress import Progress, part, silent
from cochlearct.reading import Scan, read_with_notes
from cochlearct.resampling import positions
from cochlearct.restoring.networks import Detector, Generator, implant_logit
from cochlearct.restoring.paper_generator import PaperGenerator
from cochlearct.restoring.patch import cut_patch, patch_grid
from cochlearct.restoring.result import Restoration, RestoredEar
from cochlearct.volume import Grid, Volume

_SHIPPED = DATA / "cochlearmar.npz"
PAPER_RESTORER = ModelKind("CochlearMAR", (("generator", PaperGenerator),), _SHIPPED, "0.1 to 99.9% stretched, 0.4 mm")
RESTORER = ModelKind(
    "CochlearMAR",
    (("generator", Generator), ("detector", Detector)),
    _SHIPPED,
    "air-and-tissue HU, -1000 to 30000, 0.4 mm",
    variants=(PAPER_RESTORER,),
)

COARSEST_MM = 2.05
"""Slices thicker than the duct is wide hold nothing of it, and the generator would paint it from memory."""
COCHLEA_RADIUS_MM = 4.0
_NO_ARRAY_LOGIT, _ARRAY_LOGIT = -1.0, 2.0  # between them, prostheses and arrays outside the cochlea overlap


def restore(
    scan: Scan,
    *,
    cochleae: Mapping[str, ArrayLike] | None = None,
    device: str = "auto",
    model: str | Path | None = None,
    locator_model: str | Path | None = None,
    progress: Progress = silent,
) -> Restoration:
    """Find the ears, say which hold a cochlear implant, and make a synthetic Pre-CT of those.

    `cochleae` skips the search: it gives the centre of the `left` or `right` cochlea, or both, in LPS mm.

    Example:
        >>> import cochlearct
        >>> ears = cochlearct.restore(cochlearct.SAMPLE_SCAN).ears
        >>> ears["left"].implanted, ears["right"].pre_ct.array.shape
        (False, (96, 96, 96))
    """
    choose_device(device)  # refuse a wrong one before the scan is read
    volume, notes = read_with_notes(scan, progress=part(progress, 0, 0.3))
    location = None
    if cochleae is None:
        location = locate(volume, device=device, model=locator_model, progress=part(progress, 0.3, 0.6))
        centres = {side: _located_centre(location, side) for side in location.ears}
        device, notes = "cpu" if location.device == "cpu" else device, notes + location.notes
    else:
        centres = {side: _checked_centre(volume, side, point) for side, point in cochleae.items()}
    scale = grey_scale(volume.array)

    def work(on: torch.device) -> tuple[Model, dict[str, RestoredEar]]:
        restorer, ears = load_model(RESTORER, model, on), {}
        for number, (side, centre) in enumerate(centres.items()):
            progress(0.6 + 0.4 * number / len(centres), f"Restoring the {side} ear")
            to_atlas = location.ears[side].to_atlas if location else None
            ears[side] = _restore_ear(restorer, volume, scale, side, centre, to_atlas, on)
        return restorer, ears

    (restorer, ears), used, device_notes = run_on(device, work)
    progress(1, "Restored")
    return Restoration(location, ears, restorer.name, used, notes + device_notes)


def _located_centre(location: Location, side: str) -> np.ndarray:
    if LANDMARKS[COCHLEA] not in location.ears[side].landmarks:
        raise Refusal(
            f"The locator {location.model!r} does not say where the {side} cochlea is; "
            "use the shipped locator, or give the cochlea's centre."
        )
    return location.ears[side].landmarks[LANDMARKS[COCHLEA]]


def _checked_centre(scan: Volume, side: str, point: ArrayLike) -> np.ndarray:
    if side not in SIDES:
        raise Refusal(f"There is no side {side!r}; give the left or the right cochlea.")
    centre = np.asarray(point, float)
    if centre.shape != (3,) or not scan.grid.depth_mm(centre) >= 0:
        raise Refusal(f"The {side} cochlea's point {centre.tolist()} is not in the scan; give its centre in LPS mm.")
    return centre


def _restore_ear(
    restorer: Model,
    scan: Volume,
    scale: GreyScale,
    side: str,
    centre: np.ndarray,
    to_atlas: np.ndarray | None,
    device: torch.device,
) -> RestoredEar:
    resolution_mm = scan.resolution_mm(centre, COCHLEA_RADIUS_MM)
    if resolution_mm > COARSEST_MM:
        reason = f"The slices at this ear are {resolution_mm:.1f} mm apart, too coarse to restore; use 2 mm or finer."
        return RestoredEar(side, centre, None, None, reason)
    grid = patch_grid(scan.grid, centre)
    post = cut_patch(scan, grid, scale)[None].to(device)
    with_detector = restorer if "detector" in restorer.networks else load_model(RESTORER, None, device)
    logit = _look_for_array(with_detector.networks["detector"], post, grid, scan.grid)
    if scan.grid.depth_mm(centre) < COCHLEA_RADIUS_MM / 2:
        reason = "The edge of the scan cuts this cochlea; reconstruct a field that holds all of it."
        return RestoredEar(side, centre, logit > _ARRAY_LOGIT or None, None, reason)
    if _NO_ARRAY_LOGIT < logit <= _ARRAY_LOGIT:
        from cochlearct.restoring.second_opinion import holds_array  # the later stages import this module

        if not holds_array(scan, scale, side, centre, to_atlas, device.type):
            reason = "It is unclear whether the metal at this ear is an electrode array; judge this ear by eye."
            return RestoredEar(side, centre, None, None, reason)
    if logit <= _NO_ARRAY_LOGIT:
        return RestoredEar(
            side, centre, False, None, "This ear holds no cochlear implant, so there is nothing to restore."
        )
    hu = synthesise(restorer.networks["generator"], post[0])
    return RestoredEar(side, centre, True, _within_field(hu, grid, scan.grid, scale), None)


def synthesise(generator: Generator | PaperGenerator, post: torch.Tensor) -> np.ndarray:
    """The Pre-CT of one 0.4 mm patch, both in HU."""
    with mixed_precision(post.device):
        hu = generator.restore(post) if isinstance(generator, PaperGenerator) else generator(post[None])[0]
    return hu.clamp(min=AIR_HU).cpu().numpy()


def _look_for_array(detector: Detector, post: torch.Tensor, grid: Grid, field: Grid) -> float:
    with mixed_precision(post.device):
        cells = detector(post).cpu()
    # Beyond the scan its edge is drawn out into lines, which can look like an array.
    at = positions(grid)[2::4, 2::4, 2::4].numpy()
    return float(implant_logit(cells.masked_fill(torch.from_numpy(field.depth_mm(at) < 0), -torch.inf)))


def _within_field(hu: np.ndarray, grid: Grid, field: Grid, scale: GreyScale) -> Volume:
    """The patch in the scan's grey values, without the part that the scan does not cover."""
    if field.depth_mm(grid.corners).min() >= 0:
        return Volume(scale.from_hu(hu), grid.affine, synthetic=True)
    at = positions(grid).numpy()
    seen = field.depth_mm(at) >= 0
    block = Volume(scale.from_hu(np.where(seen, hu, np.float32(AIR_HU))), grid.affine, synthetic=True)
    return block.crop(at[seen], -1e-3)
