"""Timings through the command line and Python, beside the papers' networks on the same machine."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

import cochlearct
from cochlearct.anatomy.segmenting import segment
from cochlearct.intensity import AIR_HU, grey_scale
from cochlearct.resampling import regrid, tensor
from cochlearct.volume import Grid, Volume
from cochlearct.writing import write_volume
from training.evaluation.setting import table
from training.paper_networks import PaperHeadLocNet, paper_generator

_STAGES = ("locate", "restore", "analyze")


def _seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def _cold(*arguments: object) -> str:
    command = [sys.executable, "-m", "cochlearct", *map(str, arguments)]
    return f"{_seconds(partial(subprocess.run, command, check=True, capture_output=True), 1):.1f} s"


def _head_sized(sample: Volume) -> Volume:
    """The sample's implanted side, mirrored to give two implants, in a noisy 512 x 512 x 226 field."""
    half = sample.array[..., : sample.array.shape[2] // 2]
    grid = Grid.around(np.zeros(3), (226, 512, 512), (0.49, 0.49, 0.625))
    array = np.full(grid.shape, AIR_HU, np.int16)
    block = Volume(array, grid.affine).crop(sample.grid.corners)
    block.array[:] = regrid(tensor(np.concatenate([half, half[..., ::-1]], -1)), sample.grid, block.grid, AIR_HU)
    array += np.random.default_rng(0).integers(-12, 13, array.shape, np.int16)
    return Volume(array, grid.affine)


def run(others: list[Path]) -> Iterator[str]:
    """`others` are further scans to time."""
    sample = cochlearct.read(cochlearct.SAMPLE_SCAN)
    head = _head_sized(sample)
    with tempfile.TemporaryDirectory() as scratch:
        write_volume(head, Path(scratch) / "head.nrrd")
        scans = {
            "sample scan, one implant": cochlearct.SAMPLE_SCAN,
            "512 × 512 × 226, two implants": Path(scratch) / "head.nrrd",
        }
        scans |= {path.name: path for path in others}
        rows = [
            [name, *(_cold(stage, path, "-o", Path(scratch) / "out") for stage in _STAGES)]
            for name, path in scans.items()
        ]
        yield table("Command line, from a cold start", ["", *_STAGES], rows)
        cochlearct.analyze(sample)
        rows = [
            [name, *(f"{_seconds(partial(getattr(cochlearct, stage), path)):.2f} s" for stage in ("read", *_STAGES))]
            for name, path in scans.items()
        ]
        yield table("Python, warm, reading included", ["", "read", *_STAGES], rows)

    restoration, scale, patch = cochlearct.restore(head), grey_scale(head.array), torch.zeros(1, 1, 96, 96, 96)
    one_ear = {"right": restoration.ears["right"].centre}
    ours = _seconds(lambda: cochlearct.locate(head)), _seconds(lambda: cochlearct.restore(head, cochleae=one_ear))
    with torch.inference_mode():
        papers = [_seconds(partial(network.eval(), patch), 1) for network in (PaperHeadLocNet(), paper_generator())]
    rows = [
        [name, f"{a:.2f} s", f"{b:.1f} s", f"{b / a:.0f}"]
        for name, a, b in zip(("locate", "restore one ear"), ours, papers)
    ]
    rows.append(["fit one ear", f"{_seconds(lambda: segment(head, scale, restoration, 'right')):.2f} s", "", ""])
    header = ["", "ours, with preprocessing", "the paper's forward pass", "times faster"]
    yield table(f"Each stage on the large scan in memory, {torch.get_num_threads()} threads", header, rows)
