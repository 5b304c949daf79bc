"""The group-mean atlas, and the sample scan made from it."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch

from cochlearct.anatomy.shape import Cochlea
from cochlearct.atlas import Atlas
from cochlearct.geometry import MIRROR, affine, as_right, fit_rigid, nearest_rotation, transform
from cochlearct.intensity import AIR_HU
from cochlearct.landmarks import COCHLEA, SIDES
from cochlearct.resampling import positions, regrid, resample_hu, sample, tensor
from cochlearct.volume import Grid, Volume
from training.data import store
from training.data.prepared import Host, Prepared
from training.data.registration import correlation, fit_deformation
from training.data.specimens import FRAME
from training.simulation import cases, ears, metal
from training.simulation.arrays import ARRAYS
from training.simulation.insertion import insert
from training.simulation.scanners import Scanner

_SPACING_MM = 0.5
_HALF_SHAPE = (96, 116, 148)
_SAMPLE_SCANNER = Scanner("routine_ct", _SPACING_MM, _SPACING_MM, 0.75, 14, 110, 0.05, 360, 30000, 0.3, 0, 0)


def _whole(data: Prepared) -> list[Host]:
    """The fully labelled ears, from each subject's finest scan."""
    hosts = [host for host in data.hosts if host.head.is_whole]
    finest = {host.head.subject: host.head for host in sorted(hosts, key=cases.slice_mm, reverse=True)}
    return [host for host in hosts if host.head is finest[host.head.subject]]


def mean_landmarks(data: Prepared) -> np.ndarray:
    """The right ear's landmarks, with the origin midway between the cochleae and the heads' mean pitch."""
    heads = [host.head.landmarks for host in _whole(data) if host.side == "right"]
    upright = []
    for both in heads:
        across = np.subtract(*both[:, COCHLEA])
        level = nearest_rotation(np.c_[across * 100, (0, 1, 0), (0, 0, 1)])
        left, right = (both - both[:, COCHLEA].mean(0)) @ level
        upright += [right, transform(MIRROR, left)]
    rough = np.mean(upright, axis=0)
    return np.mean([transform(fit_rigid(ear, rough)[0], ear) for ear in upright], axis=0)


def from_atlas(host: Host, landmarks: np.ndarray) -> np.ndarray:
    """The rigid map, mirrored for a left ear, from the atlas's right ear to a fully labelled one."""
    mirror = as_right(host.side)
    return fit_rigid(transform(mirror, landmarks), host.head.landmarks[SIDES.index(host.side)])[0] @ mirror


def cochlear_pose(data: Prepared, landmarks: np.ndarray) -> np.ndarray:
    """From the cochlear frame to the atlas's right ear."""
    mean = np.mean([np.linalg.inv(from_atlas(host, landmarks)) @ host.pose for host in _whole(data)], axis=0)
    rotation = nearest_rotation(mean[:3, :3])
    return affine(rotation, landmarks[COCHLEA] - rotation @ data.cochlea.centre)


def build_atlas(data: Prepared, path: Path) -> None:
    """Average both ears of every whole head, warped onto each other, and seat the mean labyrinth in the result."""
    landmarks, hosts = mean_landmarks(data), _whole(data)
    grid = Grid.around((-_HALF_SHAPE[2] * _SPACING_MM / 2, 5, -3), _HALF_SHAPE, _SPACING_MM)
    at = positions(grid)
    points = at.reshape(-1, 3)[::53]
    scans = [host.head.ears[host.side] for host in hosts]
    images = [tensor(scan.array).clamp(AIR_HU, 2500) for scan in scans]
    weights = tensor(np.array([1 / max(1, cases.slice_mm(host)) for host in hosts]))[:, None, None, None]
    poses = [from_atlas(host, landmarks) for host in hosts]
    warped = [regrid(image, scan.grid, grid.moved(pose)) for image, scan, pose in zip(images, scans, poses)]
    for spacing_mm in (8, 4):
        wanted = ((torch.stack(warped) * weights).sum(0) / weights.sum()).reshape(-1)[::53]
        warped = []
        for host, image, scan, pose in zip(hosts, images, scans, poses):
            labels = tensor(host.head.landmarks[SIDES.index(host.side)])

            def cost(
                moved: torch.Tensor,
                image: torch.Tensor = image,
                scan: Volume = scan,
                labels: torch.Tensor = labels,
                wanted: torch.Tensor = wanted,
            ) -> torch.Tensor:
                likeness = correlation(sample(image, scan.grid, moved[7:]), wanted, torch.ones_like(wanted))
                return 0.01 * (moved[:7] - labels).square().mean() - likeness

            deformation = fit_deformation(
                cost, torch.cat([tensor(landmarks), points]), pose, grid, spacing_mm=spacing_mm, stiffness=1.0
            )
            warped.append(sample(image, scan.grid, deformation(at)))
    hu = (torch.stack(warped) * weights).sum(0) / weights.sum()
    labyrinth, distance = regrid(
        torch.stack([data.mean.wet, data.mean.distance]), FRAME.moved(cochlear_pose(data, landmarks)), grid
    )
    share = ((2.2 - distance) / 1.4).clamp(0, 1) * torch.maximum(
        ((hu + 100) / 500).clamp(0, 1), (0.6 - distance).clamp(0, 0.5) * 2
    )
    hu = torch.lerp(hu, labyrinth, share)
    store.save(path, {"hu": (hu / 8).round().short().numpy() * 8, "affine": grid.affine, "landmarks": landmarks})


def sample_scan(data: Prepared, atlas: Atlas) -> Volume:
    """The atlas as a CT scan, with a simulated FLEX28 in its right ear."""
    rng, grid = np.random.default_rng(0), atlas.volume.grid
    pose = cochlear_pose(data, atlas.landmarks["right"])
    distance = regrid(data.mean.distance, FRAME.moved(pose), grid)
    ear = ears.Ear(grid, resample_hu(atlas.volume, grid), distance, Cochlea(transform(pose, data.cochlea.vertices)))
    insertion = insert(rng, ear, next(design for design in ARRAYS if design.name == "FLEX28"), "full")
    metals = [metal.electrode(rng, insertion, ear.cochlea, heaviness=2.5)]
    post, _ = cases.acquire(rng, ear, metals, _SAMPLE_SCANNER, torch.device("cpu"))
    return Volume(np.round(post.array / 8).astype(np.int16) * 8, post.affine)
