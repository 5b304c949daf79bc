"""Training samples for the close-up: ears in about the atlas's pose, and what a survey might mistake for one."""

from __future__ import annotations

import numpy as np
import torch
from scipy.spatial.transform import Rotation

from cochlearct.atlas import atlas_landmarks
from cochlearct.filters import blur
from cochlearct.geometry import affine, transform
from cochlearct.intensity import AIR_HU, GreyScale
from cochlearct.landmarks import COCHLEA, SIDES
from cochlearct.locating.network import HeadLocNet
from cochlearct.locating.search import CLOSE_UP_SHAPE, close_up_pose, survey
from cochlearct.resampling import positions, sample, tensor
from cochlearct.volume import Grid, Volume
from training.atlas import cochlear_pose, mean_landmarks
from training.data.prepared import Host, Prepared
from training.locator import augment
from training.locator.survey import Sample, head_weights, labelled
from training.own.cohort import Cohort, usual_pose
from training.randomness import Rng, Warp, chance, direction, rotation
from training.restorer.pool import Pair

_NO_LANDMARKS, _NO_EAR = np.full((1, 7, 3), np.nan), np.full(1, np.nan)


class CloseUpSamples:
    def __init__(self, data: Prepared | Cohort, pairs: list[Pair], surveyor: HeadLocNet, spacing_mm: float) -> None:
        self.grid, self.hosts, self.heads = Grid.around(np.zeros(3), CLOSE_UP_SHAPE, spacing_mm), data.hosts, data.heads
        self.pairs = [pair for pair in pairs if len(pair.contacts)]
        if isinstance(data, Cohort):
            self.reference = atlas_landmarks()["right"]
            pose = usual_pose("right", self.reference)
        else:  # these are what the atlas is made from
            self.reference = mean_landmarks(data)
            pose = cochlear_pose(data, self.reference)
        self.in_frame = transform(np.linalg.inv(pose), self.reference)
        by_head = dict(zip(self.heads, head_weights(self.heads)))
        self.weights = np.array([by_head[host.head] / len(host.head.ears) for host in self.hosts])
        self.images = [self._smooth(host.head.ears[host.side]) for host in self.hosts]
        self.coarse = {head: tensor(head.coarse.array) for head in self.heads}
        self.decoys = self._decoys(surveyor)

    def _smooth(self, scan: Volume) -> torch.Tensor:
        """About what the library's averaging leaves."""
        spacing_mm = scan.grid.spacing_mm
        return blur(tensor(scan.array).clamp(AIR_HU, 3000), 0.3 * (spacing_mm < 0.72) / spacing_mm)

    def _decoys(self, surveyor: HeadLocNet) -> list[tuple[int, np.ndarray]]:
        """Where the survey sees an ear that is not there, in the scans as they are and turned the wrong way."""
        decoys = []
        for index, head in enumerate(self.heads):
            turns = [(0, 0, 0)] + ([(0, 0, 180), (0, 180, 0), (180, 0, 0), (90, 0, 0)] if not head.is_small else [])
            for turn in turns:
                matrix = affine(Rotation.from_rotvec(turn, degrees=True).as_matrix())
                with torch.inference_mode():
                    found = survey(
                        surveyor,
                        Volume(head.coarse.array, matrix @ head.coarse.affine),
                        GreyScale(AIR_HU, 30 if head.ears else -300),
                    )
                for side, sightings in found.items():
                    for sighting in sightings:
                        cochlea = transform(matrix.T, sighting.landmarks[COCHLEA])
                        if not (np.linalg.norm(head.landmarks[:, COCHLEA] - cochlea, axis=1) < 22).any():
                            decoys.append((index, matrix.T @ close_up_pose(side, sighting.landmarks, self.reference)))
        return decoys

    def batch(self, rng: Rng, size: int) -> list[Sample]:
        return [self._elsewhere(rng) if chance(rng, 0.09) else self._at_an_ear(rng) for _ in range(size)]

    def _jitter(self, rng: Rng, pose: np.ndarray) -> Warp:
        rough = chance(rng, 0.3)  # the first look follows the survey's errors; the second is nearly in place
        size = np.exp(rng.normal(0, 0.055) + rng.normal(0, 0.045, 3)) * (
            rng.uniform(1.1, 1.35) if chance(rng, 0.08) else 1
        )
        error = affine(
            rotation(rng, 12 if rough else 5) * size + rng.normal(0, 0.03, (3, 3)),
            rng.normal(0, 2.5 if rough else 1, 3),
        )
        return Warp.random(rng, self.grid, pose @ error, {22: 1.3, 9: 0.45})

    def _elsewhere(self, rng: Rng) -> Sample:
        if self.decoys and chance(rng, 0.7):
            index, pose = self.decoys[rng.integers(len(self.decoys))]
            head = self.heads[index]
        else:
            head = self.heads[rng.choice(len(self.heads), p=head_weights(self.heads))]
            places = transform(head.coarse.affine, rng.random((400, 3)) * head.coarse.array.shape[::-1])
            places = places[~(np.linalg.norm(places[:, None] - head.landmarks[:, COCHLEA], axis=-1) < 32).any(1)]
            pose = affine(
                rotation(rng, 40), places[sample(self.coarse[head], head.coarse.grid, tensor(places), AIR_HU).argmax()]
            )
        hu = sample(self.coarse[head], head.coarse.grid, self._jitter(rng, pose).sources(), AIR_HU)
        if not head.ears and chance(rng, 0.5):  # a phantom's grey scale is read as a dry bone's
            hu = (hu - AIR_HU) * rng.uniform(1, 1.8) + AIR_HU
        hu = augment.vary_scanner(rng, augment.vary_tissue(rng, hu, self.grid), self.grid)
        return labelled(augment.cut_field(rng, hu, self.grid, np.zeros((1, 3)))[0], _NO_LANDMARKS, _NO_EAR)

    def _at_an_ear(self, rng: Rng) -> Sample:
        index = rng.choice(len(self.hosts), p=self.weights / self.weights.sum())
        host = self.hosts[index]
        labels, scan = host.head.landmarks[SIDES.index(host.side)], host.head.ears[host.side]
        pose = close_up_pose(
            host.side, labels if host.head.is_whole else transform(host.pose, self.in_frame), self.reference
        )
        flaw = rng.choice(["", "mirrored", "turned", "solid", "mri"], p=(0.86, 0.05, 0.045, 0.03, 0.015))
        if flaw in ("mirrored", "turned"):
            pose = _wrong_way(rng, pose, host.head.cochlea(host.side), mirrored=flaw == "mirrored")
        warp = self._jitter(rng, pose)
        hu = augment.vary_tissue(rng, sample(self.images[index], scan.grid, warp.sources(), AIR_HU), self.grid)
        placed = warp.place(labels)
        if flaw == "solid":  # a skull's outline without its inside
            core = ((rng.uniform(13, 20) - (positions(self.grid) - tensor(placed[COCHLEA])).norm(dim=-1)) / 3).clamp(
                0, 1
            )
            hu = torch.lerp(
                hu, torch.where(blur(hu, 2.0) > 150, rng.uniform(500, 1800), rng.choice([AIR_HU, 30])), core
            )
        elif flaw == "mri":
            hu = augment.as_mri(rng, hu)
        elif host.side not in host.head.implanted and chance(rng, 0.45):
            hu = self._implant(rng, hu, host, warp, placed)
        elif chance(rng, 0.1):
            hu = self._disease(rng, hu, placed[COCHLEA])
        hu = augment.vary_scanner(rng, hu, self.grid)
        depth_mm = host.head.field.depth_mm(labels[None, COCHLEA])
        if host.head.is_whole and chance(rng, 0.6):
            hu, left_mm = augment.cut_field(rng, hu, self.grid, placed[None, COCHLEA])
            depth_mm = np.minimum(depth_mm, left_mm)
        return labelled(hu, placed[None], _NO_EAR if flaw else depth_mm)

    def _implant(self, rng: Rng, hu: torch.Tensor, host: Host, warp: Warp, placed: np.ndarray) -> torch.Tensor:
        """Add what the simulator's implant added to some other ear, or else a painted one with its surgery."""
        if not self.pairs or chance(rng, 0.35):
            return augment.paint_implant(rng, hu, self.grid, placed).clamp(max=3000)
        pair = self.pairs[rng.integers(len(self.pairs))]
        added = blur(tensor(np.minimum(pair.post.array, 3000) - pair.pre.array), 0.8)
        to_pair = pair.cochlea.frame @ np.linalg.inv(host.pose)
        return (hu + sample(added, pair.post.grid.moved(np.linalg.inv(to_pair)), warp.sources(), 0)).clamp(max=3000)

    def _disease(self, rng: Rng, hu: torch.Tensor, cochlea: np.ndarray) -> torch.Tensor:
        """An ossified or cystic cochlea is still an ear."""
        inside = (rng.uniform(3, 5) - (positions(self.grid) - tensor(cochlea)).norm(dim=-1)).clamp(0, 1)
        return torch.lerp(hu, torch.tensor(rng.choice([60.0, 1600.0]), dtype=hu.dtype), inside * rng.uniform(0.6, 1))


def _wrong_way(rng: Rng, pose: np.ndarray, cochlea: np.ndarray, *, mirrored: bool) -> np.ndarray:
    """The pose that a survey gives when it takes an ear for the other side's, or for one the right way up."""
    if mirrored:
        linear = np.diag(np.roll([-1.0, 1, 1], rng.choice(3, p=(0.2, 0.4, 0.4)))) @ rotation(rng, 18)
    else:
        axis = direction(rng) * (1, 0.4, 0.4)
        linear = Rotation.from_rotvec(axis / np.linalg.norm(axis) * rng.uniform(80, 180), degrees=True).as_matrix()
    pivot = transform(np.linalg.inv(pose), cochlea)
    return pose @ affine(linear, pivot - linear @ pivot)
