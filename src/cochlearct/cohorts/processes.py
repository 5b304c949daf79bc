"""Processes that each do one job at a time, so that a crash, a hang or a lack of memory costs only that job.

`multiprocessing` would run the caller's script again in each, cannot be used inside a Dask worker, and would let
the libraries print file names.
"""

from __future__ import annotations

import os
import pickle
import signal
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import IO, Any

from cochlearct.errors import Refusal

DONE, REFUSED, FAILED, PENDING = "done", "refused", "failed", "pending"
_START = "import sys; sys.path[:] = sys.argv[1:]; from cochlearct.cohorts.processes import serve; serve()"

Job = Callable[[Any], object]


@dataclass(frozen=True)
class Outcome:
    status: str
    reason: str | None = None
    short_of_memory: bool = False
    """Whether that may be the cause. It can show as a kill, as a crash, or as any error."""


class Processes:
    """Any number of threads may call `run`. A process is kept for the next job, with its models loaded."""

    def __init__(self, threads_each: int) -> None:
        self._environment = {"OMP_NUM_THREADS": str(threads_each), **os.environ}
        self._lock = threading.Lock()
        self._idle: list[subprocess.Popen] = []
        self._busy: set[subprocess.Popen] = set()
        self._killed = False

    def run(self, job: Job, task: object, timeout_s: float) -> Outcome:
        process: Any = self._take()
        timer = threading.Timer(timeout_s, process.kill)
        timer.daemon = True
        timer.start()
        try:
            _send((job, task), process.stdin)
            outcome = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            outcome = _death(process.wait(), timeout_s if timer.finished.wait(0.1) else None)
        finally:
            timer.cancel()
        with self._lock:
            self._busy.discard(process)
            if outcome.status == FAILED:  # it may be in any state
                _end(process)
            else:
                self._idle.append(process)
        return outcome

    def end_idle(self) -> None:
        with self._lock:
            while self._idle:
                _end(self._idle.pop())

    def kill(self) -> None:
        with self._lock:
            self._killed = True
            for process in self._busy:
                process.kill()
        self.end_idle()

    def _take(self) -> subprocess.Popen:
        with self._lock:
            if self._killed:
                raise RuntimeError("the processes were killed")
            if self._idle and self._idle[-1].poll() is None:
                process = self._idle.pop()
            else:
                pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
                process = subprocess.Popen([sys.executable, "-c", _START, *sys.path], env=self._environment, **pipes)
            self._busy.add(process)
        return process


def _end(process: subprocess.Popen) -> None:
    with suppress(OSError), process:
        process.kill()


def _death(status: int, timeout_s: float | None) -> Outcome:
    if timeout_s:
        return Outcome(FAILED, f"The analysis was stopped after {timeout_s:g} s; raise --timeout if the scan is sound.")
    if status == -9:
        return Outcome(FAILED, "The analysis was killed, most likely for lack of memory; crop the scan.", True)
    return Outcome(FAILED, f"The analysis crashed (status {status}); run this scan alone to see why.", True)


def _send(message: object, pipe: IO[bytes]) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    """The other end. It goes as soon as its parent does, even in the middle of a job."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    inbox: SimpleQueue = SimpleQueue()

    def listen() -> None:
        try:
            while True:
                inbox.put(pickle.load(requests))
        finally:
            os._exit(1)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        _send(_attempt(*inbox.get()), replies)


def _attempt(job: Job, task: object) -> Outcome:
    try:
        job(task)
    except Refusal as refusal:
        return Outcome(REFUSED, str(refusal))
    except Exception as error:  # its text may quote a path or a header, so only its kind and place are given
        frame = traceback.extract_tb(error.__traceback__)[-1]
        place = f"{type(error).__name__} in {Path(frame.filename).name}, line {frame.lineno}"
        return Outcome(FAILED, f"The analysis failed ({place}); run this scan alone to see why.", True)
    return Outcome(DONE)
