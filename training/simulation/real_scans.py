"""A simulated implant in a real scan, which keeps its own voxels."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import torch

from cochlearct.anatomy.shape import Cochlea
from cochlearct.geometry import affine, transform
from cochlearct.resampling import regrid, tensor
from cochlearct.volume import Grid, Volume
from training.data.prepared import Host, Prepared
from training.data.specimens import FRAME
from training.randomness import Rng, log_uniform
from training.simulation.cases import implant, skull_seat
from training.simulation.ears import Ear
from training.simulation.insertion import Insertion
from training.simulation.physics import artifact
from training.simulation.scanners import random_scanner

_MARGIN_MM = 20.0
_FEATHER_MM = 5.0


def implant_scan(rng: Rng, data: Prepared, host: Host, scan: Volume) -> tuple[Volume, Volume, Insertion]:
    """Operate on one ear of a scan in HU. Gives the scan with its implant, the same without metal, and the array."""
    seat = skull_seat(rng, host)
    block = scan.crop([host.head.cochlea(host.side), *([seat[0]] if host.head.is_whole else [])], _MARGIN_MM)
    pixel_mm, _, slice_mm = block.grid.spacing_mm
    thin = int(np.ceil(slice_mm / 0.55))
    shape = (len(block.array) * thin, *block.array.shape[1:])
    grid = Grid(shape, block.affine @ affine(np.diag([1, 1, 1 / thin]), (0, 0, (1 / thin - 1) / 2)))
    distance = regrid(data.mean.distance, FRAME.moved(host.pose), grid)
    cochlea = Cochlea(transform(host.pose, data.cochlea.vertices))
    ear = Ear(grid, regrid(tensor(block.array), block.grid, grid), distance, cochlea)
    drilled, insertion, metals = implant(rng, ear, seat, log_uniform(rng, 0.8, 3))
    scanner = replace(random_scanner(rng, "routine_ct"), pixel_mm=pixel_mm, slice_mm=slice_mm, views=200)
    changes = torch.stack([drilled.hu - ear.hu, artifact(rng, drilled.hu, grid, metals, scanner)])
    surgery, metal = changes.unflatten(1, (-1, thin)).mean(2).numpy()

    first = np.rint(scan.grid.index(block.affine[:3, 3])).astype(int)[::-1]
    window = tuple(slice(start, start + size) for start, size in zip(first, block.array.shape))
    for axis, (part, size) in enumerate(zip(window, scan.array.shape)):  # fade out, except where the scan ends too
        index = np.arange(part.start, part.stop)
        room = np.minimum(index - part.start if part.start else size, part.stop - index if part.stop < size else size)
        fade = np.broadcast_to(np.clip(room * block.grid.spacing_mm[2 - axis] / _FEATHER_MM, 0, 1), index.shape)
        metal = metal * np.expand_dims(fade, [other for other in range(3) if other != axis])
    post, pre = scan.array.copy(), scan.array.copy()
    pre[window] = (block.array + surgery).round()
    post[window] = (block.array + surgery + metal).clip(-1024, scanner.ceiling_hu).round()
    return Volume(post, scan.affine), Volume(pre, scan.affine), insertion
