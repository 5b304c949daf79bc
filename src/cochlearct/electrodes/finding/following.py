"""Follow a traced course with the reader, until the line runs through the middle of every contact."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch

from cochlearct.electrodes.finding import curves, spacing, tube
from cochlearct.electrodes.finding.networks import Reader
from cochlearct.electrodes.finding.tracing import Course

_BEFORE_MM, _AFTER_MM = 2.8, 5.5
_ROLLS = (2, 2, 6)  # of the cross-sections, in each pass; the readings are averaged


@dataclass(frozen=True, eq=False)
class Followed:
    line: np.ndarray
    """The array's centre at each section."""
    error_mm: np.ndarray
    """How far that may be off."""
    profile: spacing.Profile
    layouts: list[spacing.Layout]

    def at(self, at_mm: np.ndarray, values: np.ndarray) -> np.ndarray:
        return curves.interpolate(at_mm, np.arange(len(values)) * tube.STEP_MM, values)


def _read(reader: Reader, block: tube.Block, line: np.ndarray, rolls: int, expected: spacing.Expected) -> Followed:
    axes = np.array([curves.frames(line, 2.4 * roll) * [[1], [1], [(-1) ** roll]] for roll in range(rolls)])
    device = next(reader.parameters()).device
    tubes = torch.stack([tube.straighten(block.hu, block.grid, line, each) for each in axes])
    contact, first, last, offset_mm, log_error_mm, count, log_growth = (each.cpu() for each in reader(tubes.to(device)))
    contact, first, last, error_mm = (
        each[:, : len(line)].mean(0).double().numpy()
        for each in (contact.sigmoid(), first.exp(), last.exp(), log_error_mm.exp())
    )
    hairpin_mm = curves.hairpin_mm(line, tube.STEP_MM)
    profile = spacing.Profile(contact, first, last, count.exp().mean(0).numpy(), float(log_growth.mean()), hairpin_mm)
    shift = np.einsum("rsn,rsnx->sx", offset_mm[:, : len(line)].numpy(), axes[:, :, 1:]) / rolls
    # Offsets mean something only between the first contact and the last, and fade out beyond.
    within = np.minimum(np.cumsum(first), np.cumsum(last[::-1])[::-1]) > 0.3
    sections = np.arange(len(line))
    nearest = np.clip(sections, within.argmax() - 1, len(line) - within[::-1].argmax()).clip(0, len(line) - 1)
    shift = shift[nearest] * np.clip(1 - np.abs(sections - nearest) * tube.STEP_MM / 3, 0, 1)[:, None]
    return Followed(line + shift, error_mm, profile, spacing.layouts(profile, expected))


def follow(reader: Reader, block: tube.Block, course: Course, expected: spacing.Expected) -> Followed | None:
    """None if the course holds nothing like an array."""
    line, active_mm = course.line, course.active_mm
    for rolls in _ROLLS:
        at_mm = np.arange(-_BEFORE_MM, active_mm + _AFTER_MM, tube.STEP_MM)[: tube.SECTIONS]
        followed = _read(reader, block, curves.along(line, at_mm), rolls, expected)
        if not followed.layouts:
            return None
        first_mm, last_mm = followed.layouts[0].at_mm[[0, -1]]
        onward_mm = np.arange(first_mm, (len(at_mm) - 1) * tube.STEP_MM, tube.STEP_MM)
        line = curves.smoothed(followed.at(onward_mm, followed.line), 1.0)
        active_mm = float(np.interp(last_mm, onward_mm, curves.lengths_mm(line)))
    return followed
