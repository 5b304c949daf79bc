"""Peak memory and time as the scan grows, from the usual head to past a thousand million voxels."""

from __future__ import annotations

import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk

import cochlearct
from cochlearct.intensity import AIR_HU, TISSUE_HU
from cochlearct.itk import to_sitk
from cochlearct.volume import Grid, Volume
from training.evaluation.setting import table

# A process starts with its parent's peak as its own, so the command is started from a small one.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""
_SCANS = (
    ("usual head", (226, 512, 512), (0.49, 0.49, 0.625), "NRRD"),
    ("ten times the voxels", (565, 1024, 1024), (0.245, 0.245, 0.25), "NRRD"),
    ("largest head", (1000, 1024, 1024), (0.245, 0.245, 0.2), "DICOM"),
    ("whole body", (900, 512, 512), (0.98, 0.98, 2.0), "NIfTI"),
)
_BONE_HU = 1200


class Cost(NamedTuple):
    seconds: float
    peak_gb: float


def cost_of(command: Sequence[object]) -> Cost:
    """The wall time and peak resident memory of a command, which must succeed."""
    launcher = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)]
    done = subprocess.run(launcher, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    seconds, peak = done.stdout.split()
    return Cost(float(seconds), int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e9)


def _phantom(shape: tuple[int, ...], spacing_mm: tuple[float, ...]) -> Volume:
    """The sample scan inside a tube of bone that fills the field, so that the survey can leave nothing out."""
    grid = Grid.around(np.zeros(3), shape, spacing_mm)
    radius = np.hypot(*np.meshgrid(*(np.linspace(-1, 1, size) for size in shape[1:])))
    plane = np.select([radius < 0.82, radius < 0.86], [TISSUE_HU, _BONE_HU], AIR_HU)
    plane += np.random.default_rng(0).normal(0, 12, plane.shape)
    scan = Volume(np.tile(plane.astype(np.int16), (shape[0], 1, 1)), grid.affine)
    sample = cochlearct.read(cochlearct.SAMPLE_SCAN)
    block = scan.crop(sample.grid.corners)
    block.array[:] = sitk.GetArrayFromImage(sitk.Resample(to_sitk(sample), to_sitk(block)))
    return scan


def _saved(scan: Volume, form: str, folder: Path) -> Path:
    if form != "DICOM":
        path = folder / {"NRRD": "scan.nrrd", "NIfTI": "scan.nii"}[form]
        sitk.WriteImage(to_sitk(scan), str(path))
        return path
    writer = sitk.ImageFileWriter()
    writer.KeepOriginalImageUIDOn()
    for k in range(len(scan.array)):
        image = to_sitk(Volume(scan.array[k : k + 1], scan.affine))
        image.SetOrigin((scan.affine @ (0, 0, k, 1))[:3].tolist())
        for tag, value in {"0008|0060": "CT", "0020|000d": "1.2.3", "0020|000e": "1.2.3.4"}.items():
            image.SetMetaData(tag, value)
        writer.SetFileName(str(folder / f"{k}.dcm"))
        writer.Execute(image)
    return folder


def run() -> Iterator[str]:
    rows, usual = [], None
    for name, shape, spacing_mm, form in _SCANS:
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as output:
            path = _saved(_phantom(shape, spacing_mm), form, Path(folder))
            cost = cost_of([sys.executable, "-m", "cochlearct", "analyze", path, "-o", output])
            if not (Path(output) / "right-pre-ct.nrrd").exists():
                raise RuntimeError(f"The implanted ear of the {name} was not restored.")
        voxels = float(np.prod(shape))
        usual = usual or (voxels, cost.seconds)
        rows.append(
            [
                f"{name}, {form}",
                " × ".join(map(str, shape[::-1])),
                f"{voxels / usual[0]:.1f}",
                f"{cost.seconds:.1f} s",
                f"{cost.seconds / usual[1]:.1f}",
                f"{cost.peak_gb:.2f} GB",
                f"{1 + 2 * 2 * voxels / 1e9:.2f} GB",
            ]
        )
    header = ["", "voxels", "times the usual", "time", "times the usual", "peak memory", "1 GB + twice the scan"]
    yield table("A cold `analyze` as the scan grows", header, rows)
