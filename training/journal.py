"""What a run reports: a line of the log, and TensorBoard's curves and pictures."""

from __future__ import annotations

import logging
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch

from cochlearct.errors import Refusal
from training import processes

_log = logging.getLogger(__name__)


def side_by_side(*volumes: torch.Tensor, low: float, high: float) -> torch.Tensor:
    """A picture of the middle slice of each (k, j, i) volume."""
    return ((torch.cat([volume[len(volume) // 2].detach() for volume in volumes], 1) - low) / (high - low)).clamp(0, 1)


class Journal:
    """Writes beside the checkpoint, in the first process only. What a killed run wrote after `start` is dropped."""

    def __init__(self, checkpoint: Path, start: int, steps: int) -> None:
        self.name, self.steps, self.board = checkpoint.stem, steps, None
        self.curves: dict[str, list[float]] = defaultdict(list)
        self.pictures: dict[str, torch.Tensor] = {}
        if processes.rank() == 0 and start < steps:
            from torch.utils.tensorboard import SummaryWriter

            self.board = SummaryWriter(checkpoint.with_suffix(""), purge_step=start + 1)

    def note(self, report: Mapping[str, torch.Tensor]) -> None:
        for name, value in report.items():
            if value.ndim == 2:
                self.pictures[name] = value
            else:
                self.curves[name].append(value.item())

    def write(self, step: int, rate_factor: float) -> None:
        """The means since the last call, and the latest pictures."""
        means = {name: float(np.mean(values)) for name, values in self.curves.items()}
        self.curves.clear()
        if not np.isfinite(list(means.values())).all():
            raise Refusal(f"Training the {self.name} diverged before step {step}; lower its rate, under a new name.")
        if self.board:
            _log.info("%s %d/%d  %s", self.name, step, self.steps, "  ".join(f"{k} {v:.4g}" for k, v in means.items()))
            for name, mean in (means | {"rate_factor": rate_factor}).items():
                self.board.add_scalar(name, mean, step)
            for name, picture in self.pictures.items():
                self.board.add_image(name, picture.float(), step, dataformats="HW")
            self.board.flush()

    def close(self) -> None:
        if self.board:
            self.board.close()
