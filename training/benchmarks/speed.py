"""Timings through the command line, Python and Slicer, beside the papers' networks on the same machine."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch

import cochlearct
from cochlearct.anatomy.segmenting import segment
from cochlearct.electrodes.catalogue import load_catalogue
from cochlearct.electrodes.finding.pipeline import find_contacts
from cochlearct.intensity import AIR_HU, grey_scale
from cochlearct.resampling import regrid, tensor
from cochlearct.volume import Grid, Volume
from cochlearct.writing import save, write_volume
from training.benchmarks.limits import Cost, cost_of
from training.evaluation.setting import table

_STAGES = ("locate", "restore", "analyze")
_LARGE = "512 × 512 × 226, two implants"


def _seconds(work: Callable[[], object], repeats: int = 3) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def _cold(*arguments: object) -> Cost:
    return cost_of([sys.executable, "-m", "cochlearct", *map(str, arguments)])


def _head_sized(sample: Volume) -> Volume:
    """The sample's implanted side, mirrored to give two implants, in a noisy 512 x 512 x 226 field."""
    half = sample.array[..., : sample.array.shape[2] // 2]
    grid = Grid.around(np.zeros(3), (226, 512, 512), (0.49, 0.49, 0.625))
    array = np.full(grid.shape, AIR_HU, np.int16)
    block = Volume(array, grid.affine).crop(sample.grid.corners)
    block.array[:] = regrid(tensor(np.concatenate([half, half[..., ::-1]], -1)), sample.grid, block.grid, AIR_HU)
    array += np.random.default_rng(0).integers(-12, 13, array.shape, np.int16)
    return Volume(array, grid.affine)


def _stages(head: Volume) -> list[tuple[str, float]]:
    analysis, scale = cochlearct.analyze(head), grey_scale(head.array)
    restoration, anatomy = analysis.restoration, analysis.ears["right"].anatomy
    assert anatomy
    one_ear, known = {"right": restoration.ears["right"].centre}, [each.offsets_mm for each in load_catalogue().arrays]

    def unseen() -> Volume:
        head.array[0, 0, 0] += 1  # or its grey scale would be remembered
        return Volume(head.array[:], head.affine)

    with tempfile.TemporaryDirectory() as scratch:
        work: dict[str, Callable[[], object]] = {
            "locate": lambda: cochlearct.locate(unseen()),
            "restore one ear": lambda: cochlearct.restore(unseen(), cochleae=one_ear),
            "fit one ear": lambda: segment(head, scale, restoration, "right"),
            "find one array": lambda: find_contacts(head, scale, anatomy.cochlea.frame, known=known),
            "write the results and the report": lambda: save(analysis, scratch),
        }
        return [(name, _seconds(each)) for name, each in work.items()]


def _beside_the_papers(head: Volume, cold: Cost, second_apply_s: float | None) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as scratch:
        passes = Path(scratch) / "seconds.txt"
        process = cost_of([sys.executable, "-m", "training.benchmarks.papers", str(passes)])
        locating_s, *restoring_s = np.loadtxt(passes)
    papers = {"locate": locating_s, "restore one ear": min(restoring_s)}
    rows = [
        [name, f"{s:.2f} s", *((f"{papers[name]:.1f} s", f"{papers[name] / s:.0f}") if name in papers else ("", ""))]
        for name, s in _stages(head)
    ]
    header = ["", "ours, with preprocessing", "the paper's forward pass", "times faster"]
    yield table(f"Each stage on the large scan in memory, {torch.get_num_threads()} threads", header, rows)
    rows = [
        [name, f"{s:.1f} s", f"{s / process.seconds:.2f}", f"{peak_gb:.1f} GB" if peak_gb else ""]
        for name, s, peak_gb in (
            ("a process that runs the papers' three forward passes", *process),
            ("cold `cochlearct analyze`, report included", *cold),
            ("second Apply of CochlearMAR", second_apply_s, None),
        )
        if s
    ]
    yield table("The large scan as a whole", ["", "time", "share", "peak memory"], rows)


def _in_slicer(scans: dict[str, Path]) -> list[list[float]]:
    """First and second Apply of each module, for each scan; nothing without the tests' Slicer."""
    if not find_spec("slicer"):
        return []
    command = [sys.executable, "-m", "Testing.Slicer.bench", *map(str, scans.values())]
    done = subprocess.run(
        command, check=True, stdout=subprocess.PIPE, env=os.environ | {"QT_QPA_PLATFORM": "offscreen"}
    )
    return json.loads(done.stdout.splitlines()[-1])


def run(others: list[Path]) -> Iterator[str]:
    """`others` are further scans to time."""
    head = _head_sized(cochlearct.read(cochlearct.SAMPLE_SCAN))
    with tempfile.TemporaryDirectory() as scratch:
        scans = {"sample scan, one implant": cochlearct.SAMPLE_SCAN, _LARGE: Path(scratch) / "head.nrrd"}
        scans |= {path.name: path for path in others}
        write_volume(head, scans[_LARGE])
        cold = {
            name: [_cold(stage, path, "-o", Path(scratch) / "out") for stage in _STAGES] for name, path in scans.items()
        }
        rows = [[name, *(f"{cost.seconds:.1f} s" for cost in costs)] for name, costs in cold.items()]
        yield table("Command line, from a cold start", ["", *_STAGES], rows)
        cochlearct.analyze(cochlearct.SAMPLE_SCAN)
        rows = [
            [name, *(f"{_seconds(partial(getattr(cochlearct, stage), path)):.2f} s" for stage in ("read", *_STAGES))]
            for name, path in scans.items()
        ]
        yield table("Python, warm, reading included", ["", "read", *_STAGES], rows)
        applies = dict(zip(scans, _in_slicer(scans)))
    if applies:
        header = ["", "HeadLocNet, first Apply", "second", "CochlearMAR, first Apply", "second"]
        yield table("Slicer", header, [[name, *(f"{s:.1f} s" for s in each)] for name, each in applies.items()])
    yield from _beside_the_papers(head, cold[_LARGE][-1], applies[_LARGE][-1] if applies else None)
