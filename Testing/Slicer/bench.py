"""Time Apply through each Logic: `python -m Testing.Slicer.bench SCAN ...`, which `make bench` runs.

It prints JSON: for each scan, the seconds of HeadLocNet's first and second Apply, then of CochlearMAR's.
The first run starts the worker and loads PyTorch and the models; the second finds them warm.
"""

import json
import sys
import time

import slicer

import cochlearct
from Testing.Slicer.conftest import NAMES  # starts Slicer, so it comes before the rest
from Testing.Slicer.phantoms import add_scan


def seconds(logic, scan):
    start = time.perf_counter()
    logic.process(scan)
    return time.perf_counter() - start


def applies(path):
    slicer.mrmlScene.Clear()
    scan = add_scan(cochlearct.read(path))
    for name in NAMES:
        logic = getattr(sys.modules[name], f"{name}Logic")()
        try:
            yield from (seconds(logic, scan), seconds(logic, scan))
        finally:
            logic.worker.stop()


if __name__ == "__main__":
    print(json.dumps([list(applies(path)) for path in sys.argv[1:]]))
