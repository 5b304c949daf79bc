"""Scans that are a few voxels, and a job that treats them like real ones but for the networks.

What is slow to import is imported late, since some processes here start only to die.
"""

import csv
import os
import signal
import time
from unittest import mock

import cochlearct
from cochlearct.cohorts import job
from cochlearct.writing import write_volume

REAL_JOB = job.analyse


def scan(path, slices=12):
    from Testing.cochlearct.reading.exports import ramp

    path.parent.mkdir(parents=True, exist_ok=True)
    write_volume(ramp(shape=(slices, 14, 16)), path)
    return path


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def without_networks(task):
    from Testing.cochlearct.writing.results import restoration

    with mock.patch.object(job.Options, "run", return_value=restoration()):
        REAL_JOB(task)


def misbehaving(task):
    """Does what the scan's name says."""
    path = task.source.path
    tried = path.with_suffix(".tried")
    first_try = not tried.exists()
    tried.touch()
    os.write(2, f"a library's warning about {path}".encode())
    print(path, flush=True)
    if path.stem == "crash":
        os.abort()
    if path.stem == "memory" or (path.stem == "crowded" and first_try):
        os.kill(os.getpid(), signal.SIGKILL)
    if path.stem == "bug":
        raise KeyError(path)
    if path.stem == "kill-the-parent" and first_try:
        os.kill(os.getppid(), signal.SIGKILL)
        time.sleep(60)
    if path.stem in ("crowded", "refuse"):
        raise cochlearct.Refusal("No; never.")
    without_networks(task)


def nothing(task):
    pass
