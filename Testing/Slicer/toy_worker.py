"""The real worker loop with tasks that need no torch."""

# ruff: noqa: E402
import os
import sys
import time
from pathlib import Path

sys.path[0] = str(Path(__file__).resolve().parents[2] / "src")

from cochlearct import Refusal
from CochlearCTLib.worker.serve import TASKS, serve


def echo(progress, **arguments):
    sys.stdout.buffer.write(b"not UTF-8: \xff\nno end of line")
    sys.stdout.buffer.flush()
    progress(0.5, "Halfway")
    return {**arguments, "pid": os.getpid()}


def hang(progress, **arguments):
    progress(0.1, "Hanging")
    time.sleep(600)


def refuse(progress):
    raise Refusal("Not this scan.")


TASKS.update(echo=echo, locate=hang, refuse=refuse, divide=lambda progress: 1 / 0, crash=lambda progress: os._exit(9))
serve()
