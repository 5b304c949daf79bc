"""What a batch costs: for each real scan, and for its own bookkeeping as the cohort grows."""

from __future__ import annotations

import os
import shutil
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import pydicom

import cochlearct
from cochlearct.cohorts import job, names
from cochlearct.cohorts.pipeline import batch
from cochlearct.volume import Volume
from cochlearct.writing.dicom import write_series
from cochlearct.writing.names import RESULT
from training.evaluation.setting import table

_REAL_SCANS = 6
_SIZES = (100, 1000)
_SLICES = 3


def _timed(archive: Path, output: Path, **options: Any) -> float:
    start = time.perf_counter()
    cohort = batch(archive, output, **options)
    seconds = time.perf_counter() - start
    if cohort.count("done") != len(cohort.scans):
        raise RuntimeError("\n".join(cohort.summary()))
    return seconds


def _copy_results(task: job.Task) -> None:
    """In place of the analysis: the result.json of the real one, which lies beside the output folder."""
    task.folder.mkdir()
    shutil.copy(task.folder.parents[2] / RESULT, task.folder)
    job.keep_record(task, {}, {"voxels": [1], "spacing_mm": [1], "seconds": 0})


def _studies(folder: Path, count: int) -> Path:
    """Each is a few tiny DICOM slices."""
    source = pydicom.Dataset()
    source.StudyInstanceUID = source.SeriesInstanceUID = "1.2.1000000"
    folder.mkdir()
    write_series(Volume(np.zeros((_SLICES, 8, 8)), np.eye(4)), source, folder / "first", side="left", model="")
    files = {path.name: path.read_bytes().replace(b"SYNTHETIC", b"HELICAL  ") for path in (folder / "first").iterdir()}
    shutil.rmtree(folder / "first")
    for number in range(count):
        (folder / str(number)).mkdir()
        for name, content in files.items():
            (folder / str(number) / name).write_bytes(content.replace(b"1.2.1000000", b"1.2.1%06d" % number))
    return folder


def run() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / "real").mkdir()
        for number in range(_REAL_SCANS):
            shutil.copy(cochlearct.SAMPLE_SCAN, scratch / "real" / f"{number}.nrrd")
        first, again = (_timed(scratch / "real", scratch / "out") for _ in range(2))
        row = [_REAL_SCANS, f"{first:.1f} s", f"{3600 * _REAL_SCANS / first:.0f}", f"{again:.2f} s"]
        header = ["Scans", "first run", "scans an hour", "second run"]
        yield table(f"Copies of the sample scan, {os.cpu_count()} cores, start-up included", header, [row])

        shutil.copy(scratch / "out" / names.BY_SCAN / "scan-0001" / RESULT, scratch)
        rows = []
        for count in _SIZES:
            archive, output = _studies(scratch / f"archive-{count}", count), scratch / f"out-{count}"
            with mock.patch.object(job, "analyse", _copy_results):
                first, again = (_timed(archive, output) for _ in range(2))
                tracemalloc.start()
                batch(archive, output)
                peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
                tracemalloc.stop()
            rows.append([count, count * _SLICES, f"{first:.1f} s", f"{again:.1f} s", f"{peak_mb:.1f} MB"])
        header = ["Studies", "DICOM files", "first run", "second run", "peak Python memory"]
        yield table("A batch's own work, with each analysis replaced by a copy of a real result", header, rows)
