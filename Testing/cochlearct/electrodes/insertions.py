"""Arrays laid into the mean cochlea, with their true angles."""

import numpy as np
from scipy.spatial.transform import Rotation

from cochlearct import DATA
from cochlearct.anatomy.shape import ANGLES_DEG, Cochlea
from cochlearct.electrodes.catalogue import load_catalogue
from cochlearct.electrodes.measuring import measure_electrodes
from cochlearct.geometry import affine, as_right, transform

with np.load(DATA / "shape-model.npz") as file:
    MEAN = Cochlea(file["vertices"].astype(float))
WINDOW = MEAN.point("round_window")
_POSE = affine(Rotation.from_rotvec((70, -20, 35), degrees=True).as_matrix(), (-35, 8, 120))


def track(start_deg=15, end_deg=860, outward=0.6, vestibuli_from_deg=np.inf):
    """Points along a scala, from its inner wall (`outward` -1) to its lateral wall (1)."""
    lines = [
        rings.mean(1) + abs(outward) * (rings[:, 0 if outward > 0 else 10] - rings.mean(1)) for rings in MEAN.tubes
    ]
    lift = np.clip((ANGLES_DEG - vestibuli_from_deg) / 40 + 0.5, 0, 1)[:, None]
    return (lines[0] + lift * (lines[1] - lines[0]))[(start_deg <= ANGLES_DEG) & (end_deg >= ANGLES_DEG)]


def laid(name, path, depth_mm=None, way_out=(0.85, -0.5, 0.1)):
    """The contacts of an array whose tip contact lies that far along the path, by default at its end."""
    path = np.r_[[path[0] + 30 * np.array(way_out) / np.linalg.norm(way_out)], path]
    along_mm = np.r_[0, np.linalg.norm(np.diff(path, axis=0), axis=1).cumsum()] - 30
    at_mm = (along_mm[-1] if depth_mm is None else depth_mm) - load_catalogue().find(name).offsets_mm
    return np.stack([np.interp(at_mm, along_mm, values) for values in path.T], -1)


def inserted(name, spare_mm=1.5, **course):
    """Through the round window, until the basal contact is `spare_mm` inside."""
    array = load_catalogue().find(name)
    course = {"outward": -0.4 if array.precurved else 0.6} | course
    return laid(name, np.r_[[WINDOW], track(**course)], array.active_mm + spare_mm)


def folded(name, turn_deg=225, back_deg=135):
    return laid(name, np.r_[[WINDOW], track(end_deg=turn_deg), track(back_deg, turn_deg, outward=-0.5)[::-1]])


def true_angles_deg(points):
    return np.degrees(np.unwrap(np.arctan2(points[::-1, 1], points[::-1, 0])))[::-1]


def to_scan(points, side="right"):
    return transform(as_right(side) @ _POSE, points)


def cochlea(side="right"):
    return Cochlea(to_scan(MEAN.vertices, side))


def measured(points, side="right", anatomy=True, noise_mm=0.05, **options):
    noisy = points + np.random.default_rng(0).normal(0, noise_mm, np.shape(points))
    return measure_electrodes(to_scan(noisy, side), cochlea(side) if anatomy else None, side, **options)


def column(electrodes, name):
    return [getattr(contact, name) for contact in electrodes.contacts]
