"""Time Apply through each Logic: `python -m Testing.Slicer.bench [SCAN ...]`.

The first run starts the worker and loads PyTorch and the models; the second finds them warm.
"""

import sys
import time
from pathlib import Path

import slicer

import cochlearct
from Testing.Slicer.conftest import NAMES  # starts Slicer, so it comes before the rest
from Testing.Slicer.phantoms import add_scan


def seconds(logic, scan):
    start = time.perf_counter()
    logic.process(scan)
    return f"{time.perf_counter() - start:.1f} s"


def main(paths):
    print("| Scan | Voxels | Module | First Apply | Second Apply |\n| --- | --- | --- | --- | --- |")
    for path in [cochlearct.SAMPLE_SCAN, *map(Path, paths)]:
        slicer.mrmlScene.Clear()
        scan = add_scan(cochlearct.read(path))
        size = " × ".join(map(str, scan.GetImageData().GetDimensions()))
        for name in NAMES:
            logic = getattr(sys.modules[name], f"{name}Logic")()
            try:
                print(f"| {path.stem} | {size} | {name} | {seconds(logic, scan)} | {seconds(logic, scan)} |")
            finally:
                logic.worker.stop()


if __name__ == "__main__":
    main(sys.argv[1:])
