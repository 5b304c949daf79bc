"""From the tracer's cells to one line, from the array's tip into its lead."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import sparse
from scipy.spatial.distance import cdist

from cochlearct.electrodes.finding import curves
from cochlearct.electrodes.finding.networks import SPACING_MM, Tracer
from cochlearct.electrodes.finding.tube import Block
from cochlearct.geometry import transform
from cochlearct.networks.devices import mixed_precision
from cochlearct.resampling import positions, regrid
from cochlearct.volume import Grid

_NEAR = np.array([2.5, -1.0, 0.0]), (48, 56, 64)  # in the cochlear frame: what a fully inserted array needs
_WIDER_SHAPES = ((88, 88, 104), (128, 128, 136))
_MOST_VOTES = 700
_LONGEST_STEP_MM = 2.0
_LEAD_MM = 6.0
_STEP_MM = 0.2


@dataclass(frozen=True, eq=False)
class Votes:
    """The points of the array that cells have voted for, with the probabilities of `Cells`."""

    points: np.ndarray
    headings: np.ndarray
    line: np.ndarray
    active: np.ndarray
    tip: np.ndarray
    beads: np.ndarray
    """Contacts that show one by one."""
    bead_strengths: np.ndarray

    def unexplained_mm(self, course: np.ndarray) -> float:
        """About how much array the tracer saw away from this course, but beside it; the lead lies behind it."""
        distances_mm = cdist(self.points, course)
        beside = (distances_mm.min(1) > 0.6) & (distances_mm.min(1) < 3) & (distances_mm.argmin(1) < 0.9 * len(course))
        return float(self.active[beside & (self.active > 0.4)].sum() / 4.5)


@dataclass(frozen=True, eq=False)
class Course:
    line: np.ndarray
    """From the tip contact to some way along the lead."""
    active_mm: float
    """How far along it the contacts seem to reach."""


def _beads(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where votes for a contact pile up, and how surely, from 0 to 1."""
    near = cdist(points, points) < 0.4
    piles, beads, strengths = near @ weights, [], []
    while piles.max(initial=0) > 0.5:
        members = near[piles.argmax()]
        beads.append(np.average(points[members], 0, weights[members]))
        strengths.append(min(piles.max() / 2.2, 1))
        piles[np.linalg.norm(points - beads[-1], axis=1) < 0.6] = 0
    return np.reshape(beads, (-1, 3)), np.array(strengths)


def _look(tracer: Tracer, block: Block, grid: Grid, pose: np.ndarray) -> Votes:
    """In the cochlear frame."""
    device = next(tracer.parameters()).device
    with mixed_precision(device):
        cells = tracer(regrid(block.hu, block.grid, grid.moved(pose), 0.0)[None].to(device))
    line, active, tip, offset_mm, heading, contact, to_contact_mm = (each.cpu().flatten(0, 3) for each in cells)
    centres = positions(Grid.around(grid.centre, tuple(n // 2 for n in grid.shape), 2 * SPACING_MM)).reshape(-1, 3)
    logits, best = torch.maximum(line, active).topk(_MOST_VOTES)
    best = best[logits > -1.8]
    parts = (centres + offset_mm, heading, torch.maximum(line, active).sigmoid(), active.sigmoid(), tip.sigmoid())
    beads = _beads((centres + to_contact_mm)[contact > -1.5].numpy(), contact[contact > -1.5].sigmoid().numpy())
    return Votes(*[*(part[best].double().numpy() for part in parts), *beads])


def vote(tracer: Tracer, block: Block, pose: np.ndarray) -> Votes:
    """Look at the cochlea, and further afield only if the array leaves that view or is not in it."""
    grid = Grid.around(*_NEAR, SPACING_MM)
    votes = _look(tracer, block, grid, pose)
    for number, shape in enumerate(_WIDER_SHAPES):
        sure = votes.points[votes.active > 0.4]
        seen = len(sure) >= 25
        if (seen and grid.depth_mm(sure).min() >= 3) or (not seen and number > 0):
            break
        middle = (sure.min(0) + sure.max(0)) / 2 if len(sure) else grid.centre
        outward = sure[grid.depth_mm(sure).argmin()] if len(sure) else np.array([12.0, -3.0, 0.0])
        grid = Grid.around((middle + outward) / 2, shape, SPACING_MM)
        votes = _look(tracer, block, grid, pose)
    points, beads = transform(pose, votes.points), transform(pose, votes.beads)
    return replace(votes, points=points, beads=beads, headings=votes.headings @ pose[:3, :3].T)


def _step_costs(votes: Votes) -> tuple[np.ndarray, np.ndarray]:
    """For each pair of votes, the cost of going from the first to the second (0: no way), and the distance."""
    distance_mm = cdist(votes.points, votes.points)
    a, b = np.nonzero((distance_mm > 0.25) & (distance_mm < _LONGEST_STEP_MM))
    step, length_mm = votes.points[b] - votes.points[a], distance_mm[a, b]
    heading = (votes.headings[a] + votes.headings[b]) / 2
    forward_mm = (step * curves.unit(heading)).sum(1)
    sureness = np.linalg.norm(heading, axis=1).clip(0.4, 1)
    # Cutting across a fold or between turns shows as a sideways step, and as a jump in the distance from the tip.
    expected_tip = votes.tip[a] * np.exp(-length_mm / 4)
    cost = (
        3 * sureness * ((step - length_mm[:, None] * curves.unit(heading)) ** 2).sum(1)
        + 10 * np.maximum(np.abs(votes.tip[b] - expected_tip) - 0.08, 0) ** 2
        + 1.5 * np.maximum(length_mm - 0.8, 0) ** 2
        + length_mm * (0.02 - 0.25 * np.log(np.minimum(votes.line[a], votes.line[b])))
    )
    costs = np.zeros_like(distance_mm)
    costs[a, b] = cost * (forward_mm > 0)
    return costs, distance_mm


def _totals(previous: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Sum `steps[from, to]` along every path of a predecessor matrix, by doubling the stride."""
    rows, ends = np.arange(len(previous))[:, None], np.arange(previous.shape[1])
    previous = np.where(previous < 0, ends, previous)
    totals = steps[previous, ends]
    for _ in range(7):
        totals, previous = totals + totals[rows, previous], previous[rows, previous]
    return totals


def _route(previous: np.ndarray, end: int) -> list[int]:
    route = [end]
    while previous[route[-1]] >= 0:
        route.append(int(previous[route[-1]]))
    return route[::-1]


def _centred(votes: Votes, route: list[int]) -> np.ndarray:
    """The route, drawn sideways to the mean of the nearby votes that run the same way."""
    points = votes.points[route]
    line = curves.along(points, np.arange(0, curves.lengths_mm(points)[-1] + _STEP_MM / 2, _STEP_MM))
    for _ in range(2):
        line = curves.smoothed(line, 0.3 / _STEP_MM)
        tangents = curves.unit(np.gradient(line, axis=0))
        weights = np.exp(-cdist(line, votes.points, "sqeuclidean") / 0.18) * votes.line**2
        weights *= (tangents @ votes.headings.T + 0.2).clip(0)
        shift = (weights @ votes.points + 1e-3 * line) / (weights.sum(1, keepdims=True) + 1e-3) - line
        line = line + shift - (shift * tangents).sum(1, keepdims=True) * tangents
    return curves.smoothed(line, 0.2 / _STEP_MM)


def courses(votes: Votes, most: int = 3) -> list[Course]:
    """The likeliest courses, best first: cheap paths through the votes that cover much of the array."""
    if (votes.active > 0.3).sum() < 10:
        return []
    costs, distance_mm = _step_costs(votes)
    cost, previous = sparse.csgraph.dijkstra(sparse.csr_matrix(costs), return_predecessors=True)
    gain = _totals(previous, distance_mm * (np.add.outer(votes.active, votes.active) - 0.35).clip(max=1))
    worth = gain - cost + 1.5 * votes.tip[:, None]
    found: list[Course] = []
    least = max(4, worth.max() - 5)
    while len(found) < most and worth.max() > least:
        start, last = np.unravel_index(worth.argmax(), worth.shape)
        route = _route(previous[start], int(last))
        lead_mm = _totals(previous[[last]], distance_mm)[0]
        onward = (
            np.minimum(lead_mm, _LEAD_MM) - cost[last] - (distance_mm[:, route].min(1) < 0.8 * lead_mm.clip(max=2)) * 9
        )
        line = _centred(votes, route + _route(previous[last], int(onward.argmax()))[1:])
        found.append(Course(line, float(curves.lengths_mm(line)[cdist(votes.points[[last]], line).argmin()])))
        worth[distance_mm[start] < 0.9] = -np.inf
    return found
