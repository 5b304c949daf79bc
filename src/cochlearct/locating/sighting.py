"""Which of the survey's candidates are ears.

The labyrinth is nearly symmetric about some oblique planes. Seen at such an angle, an ear passes for the other side's,
though never as well as it does for its own. So a weak sighting stands only after every other pose has been tried.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from cochlearct.atlas import atlas_landmarks
from cochlearct.geometry import affine, transform
from cochlearct.intensity import GreyScale
from cochlearct.landmarks import COCHLEA, SIDES
from cochlearct.locating.plausibility import angle_deg, discord_deg, ear_flaw, fit_atlas, pair_flaw
from cochlearct.locating.search import Sighting, close_up, survey, survey_turned
from cochlearct.locating.voxel_size import check_voxel_size
from cochlearct.networks.model_file import Model
from cochlearct.progress import Progress
from cochlearct.volume import Volume

Ears = dict[str, Sighting]

_SURVEY_SHARE = 0.25
_MOST_LOOKS = 5
_SETTLED_MM = 1.0
_HOPELESS_LOGIT = -7.0
_SURE_ALONE, _SURE_PAIRED = 13.0, 7.0  # logits; taken for the other side's, an ear reaches 11
_MARGIN = 2.0  # by which another pose must beat the header's
_CLOSE_PAIR_DEG, _LOOSE_PAIR_DEG = 20.0, 45.0
_SAME_PLACE_MM = 20.0
_PARTNER_REACH_MM = 45.0
_TURNED_DEG = 80.0
_WITHHELD_LOGIT = -3.0


def sight_ears(locator: Model, scan: Volume, scale: GreyScale, progress: Progress) -> Ears:
    """The best sighting of each side that has one. Those with a positive logit are ears."""
    search = _Search(locator, scan.along_lps(), scale)  # so that voxels are averaged alike however they are stored
    progress(0, "Surveying the scan")
    candidates = survey(locator.networks["survey"], search.scan, scale)
    progress(0.5, "Looking at the ears")
    ears = search.paired({side: search.best(side, found) for side, found in candidates.items() if found})
    if not _are_convincing(ears):
        progress(0.7, "Trying other poses")
        ears = search.in_any_pose(ears)
    if ears:
        check_voxel_size(locator.networks["close_up"], scan, scale, _present(ears) or _likeliest(ears))
    return _judged(ears, scan)


@dataclass(frozen=True, eq=False)
class _Search:
    locator: Model
    scan: Volume
    scale: GreyScale

    def examine(self, side: str, candidate: Sighting, least_logit: float = _HOPELESS_LOGIT) -> Sighting:
        """Close-ups, each posed by the last, until the landmarks settle."""
        network = self.locator.networks["close_up"]
        first = last = close_up(network, self.scan, self.scale, side, candidate.landmarks)
        for _ in range(_MOST_LOOKS - 1 if first.logit > least_logit else 0):
            before, last = last, close_up(network, self.scan, self.scale, side, last.landmarks)
            if last.logit < 0 or _shift_mm(before, last) < _SETTLED_MM:
                break
        logit = (1 - _SURVEY_SHARE) * (first.logit + 2 * last.logit) / 3 + _SURVEY_SHARE * candidate.logit
        return Sighting(last.landmarks, logit, last.heat, likeness=last.logit)

    def best(self, side: str, candidates: list[Sighting]) -> Sighting:
        seen = []
        for candidate in candidates:
            seen.append(self.examine(side, candidate))
            if seen[-1].likeness > _SURE_PAIRED:
                break
        return max(seen, key=lambda each: each.logit)

    def paired(self, ears: Ears) -> Ears:
        """If the likelier ear has no partner, look for one where and as that ear implies."""
        present = _present(ears)
        if not present or _are_a_pair(present, _CLOSE_PAIR_DEG):
            return ears
        ((side, known),) = _likeliest(present).items()
        other, fit = SIDES[side == "left"], fit_atlas({side: known.landmarks})
        expected = transform(fit.matrix, atlas_landmarks()[other][COCHLEA])
        if self.scan.grid.depth_mm(expected) < -_PARTNER_REACH_MM / 2:
            return ears
        block, pose = self.scan.crop(expected, _PARTNER_REACH_MM), affine(fit.rotation * fit.size)
        upright = Volume(block.array, np.linalg.inv(pose) @ block.affine)
        for candidate in survey(self.locator.networks["survey"], upright, self.scale)[other][:1]:
            seen = self.examine(other, replace(candidate, landmarks=transform(pose, candidate.landmarks)))
            pair = {side: known, other: seen}
            is_better = not _are_a_pair(present, _LOOSE_PAIR_DEG) or seen.logit > present[other].logit
            if is_better and _are_a_pair(_present(pair), _LOOSE_PAIR_DEG):
                return pair
        return ears

    def in_any_pose(self, upright: Ears) -> Ears:
        """Convincing ears in another pose, or else the upright ones, without those whose side is now in doubt."""
        needed = max([_SURE_PAIRED, *(seen.likeness + _MARGIN for seen in upright.values())])
        tried = list(upright.items())
        for side, candidate in survey_turned(self.locator.networks["survey"], self.scan, self.scale):
            if any(side == known and _shift_mm(seen, candidate) < 3 for known, seen in tried):
                continue
            seen = self.examine(side, candidate, least_logit=0)
            tried.append((side, seen))
            if seen.likeness > needed and _are_convincing(ears := self.paired({side: seen})):
                return ears
        doubt = "it looks as much like the other side's, turned; give a scan with a wider field or thinner slices"
        return upright | {
            side: _withheld(side, seen, doubt)
            for side, seen in _present(upright).items()
            if any(s != side and _same_place(rival, seen) and rival.likeness > seen.likeness + 1 for s, rival in tried)
        }


def _judged(ears: Ears, scan: Volume) -> Ears:
    """Keep what agrees with the anatomy. A cochlea outside the field is no ear, however sure the networks are."""
    ears = dict(ears)
    if len(_present(ears)) == 2 and not _are_a_pair(ears, _LOOSE_PAIR_DEG):
        side = min(ears, key=lambda side: ears[side].logit)
        if _same_place(*ears.values()):
            del ears[side]
        else:
            ears[side] = _withheld(side, ears[side], "it does not lie in one head with the other; crop the scan to it")
    of_both = pair_flaw(_landmarks(ears)) if len(_present(ears)) == 2 else ""
    for side, seen in _present(ears).items():
        depth_mm = float(scan.grid.depth_mm(seen.landmarks[COCHLEA]))
        ears[side] = replace(seen, logit=min(seen.logit, 2 * depth_mm))
        if depth_mm > 0 and (flaw := of_both or ear_flaw(side, seen.landmarks, scan.grid)):
            ears[side] = _withheld(side, seen, flaw)
    present = _present(ears)
    if present and (turn_deg := angle_deg(fit_atlas(_landmarks(present)).rotation)) > _TURNED_DEG:
        note = (
            f"The head is turned {turn_deg:.0f} degrees from the pose in its header, so left and right were told "
            "from the anatomy; that is right unless the image was mirrored, as by reversing its slices or rows."
        )
        ears |= {side: replace(seen, note=note) for side, seen in present.items()}
    return {side: ears[side] for side in SIDES if side in ears}


def _withheld(side: str, seen: Sighting, reason: str) -> Sighting:
    return replace(seen, logit=_WITHHELD_LOGIT, note=f"What may be the {side} ear was withheld, because {reason}.")


def _are_convincing(ears: Ears) -> bool:
    present = _present(ears)
    likenesses = [seen.likeness for seen in present.values()]
    if _are_a_pair(present, _CLOSE_PAIR_DEG) and min(likenesses) > _SURE_PAIRED:
        return True
    return max(likenesses, default=0) > _SURE_ALONE


def _are_a_pair(ears: Ears, tolerance_deg: float) -> bool:
    return len(ears) == 2 and not _same_place(*ears.values()) and discord_deg(_landmarks(ears)) < tolerance_deg


def _present(ears: Ears) -> Ears:
    return {side: seen for side, seen in ears.items() if seen.logit > 0}


def _likeliest(ears: Ears) -> Ears:
    return dict([max(ears.items(), key=lambda item: item[1].logit)])


def _landmarks(ears: Ears) -> dict[str, np.ndarray]:
    return {side: seen.landmarks for side, seen in ears.items()}


def _same_place(first: Sighting, second: Sighting) -> bool:
    return bool(np.linalg.norm(first.landmarks[COCHLEA] - second.landmarks[COCHLEA]) < _SAME_PLACE_MM)


def _shift_mm(first: Sighting, second: Sighting) -> float:
    return float(np.linalg.norm(first.landmarks - second.landmarks, axis=1).mean())
