"""How far each array would reach in a cochlea that holds none yet."""

from __future__ import annotations

import numpy as np

from cochlearct.anatomy.shape import Cochlea
from cochlearct.electrodes.catalogue import Catalogue, load_catalogue
from cochlearct.electrodes.course import length_along
from cochlearct.electrodes.duct import Duct
from cochlearct.electrodes.frequencies import ganglion_hz, organ_of_corti_hz, share_of_duct
from cochlearct.electrodes.result import Prediction, known

DEPTH_ERROR_MM = 1.5
"""How much the surgeon's depth and the array's path are taken to vary."""
_WALL_INSET_MM = 0.35  # [read: Alexiades et al. 2015, who take 0.7 mm off A]


def predict(cochlea: Cochlea, catalogue: Catalogue | None = None) -> tuple[Prediction, ...]:
    """A straight array rides the lateral wall, and a pre-curved one the middle of the scala tympani."""
    duct = Duct(cochlea)
    angle_deg = np.arange(0, duct.angle_deg[-1], 10)
    paths = {False: duct.lateral_wall(angle_deg, _WALL_INSET_MM), True: duct.middle(angle_deg)}
    predictions = []
    for array in (catalogue or load_catalogue()).arrays:
        depths_mm = array.insert_mm - array.tip_mm + DEPTH_ERROR_MM * np.array([-1, 0, 1])
        least, angle, most = np.interp(depths_mm, length_along(paths[array.precurved]), angle_deg).tolist()
        frequencies = known(ganglion_hz(angle)), known(organ_of_corti_hz(angle))
        predictions.append(Prediction(array, angle, (most - least) / 2, float(share_of_duct(angle)), *frequencies))
    return tuple(predictions)
