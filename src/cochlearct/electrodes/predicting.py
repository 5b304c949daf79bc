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
_SEATED_DEG = 19.0  # the mean angle of a pre-curved array's basal contact [read: Landsberger et al. 2015, in openMHA]


def predict(cochlea: Cochlea, catalogue: Catalogue | None = None) -> tuple[Prediction, ...]:
    """A straight array rides the lateral wall up to its marker. A pre-curved one seats itself, in mid-scala."""
    duct = Duct(cochlea)
    angle_deg = np.arange(0, duct.angle_deg[-1], 10)
    wall_mm, middle_mm = map(length_along, (duct.lateral_wall(angle_deg, _WALL_INSET_MM), duct.middle(angle_deg)))
    predictions = []
    for array in (catalogue or load_catalogue()).arrays:
        path_mm, depth_mm = wall_mm, array.insert_mm - array.tip_mm
        if array.precurved:
            path_mm, depth_mm = middle_mm, np.interp(_SEATED_DEG, angle_deg, middle_mm) + array.active_mm
        least, angle, most = np.interp(depth_mm + DEPTH_ERROR_MM * np.array([-1, 0, 1]), path_mm, angle_deg).tolist()
        frequencies = known(ganglion_hz(angle)), known(organ_of_corti_hz(angle))
        predictions.append(Prediction(array, angle, (most - least) / 2, float(share_of_duct(angle)), *frequencies))
    return tuple(predictions)
