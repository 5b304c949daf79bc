"""Where the detector is in doubt, metal is an implant if a whole array can be traced in it."""

from __future__ import annotations

import numpy as np

from cochlearct.anatomy.segmenting import starting_pose
from cochlearct.electrodes.catalogue import load_catalogue
from cochlearct.electrodes.finding.pipeline import find_contacts
from cochlearct.intensity import GreyScale
from cochlearct.volume import Volume


def holds_array(
    scan: Volume, scale: GreyScale, side: str, centre: np.ndarray, to_atlas: np.ndarray | None, device: str
) -> bool:
    known = [array.offsets_mm for array in load_catalogue().arrays]
    return find_contacts(scan, scale, starting_pose(side, centre, to_atlas), known=known, device=device).count_sure
