"""Where the jobs run: on this computer, or on a Dask cluster. Either way each is in a process of its own."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager, suppress

from cochlearct.cohorts.job import Task
from cochlearct.cohorts.processes import FAILED, Job, Outcome, Processes
from cochlearct.errors import Refusal

Runner = Callable[[Job, Sequence[Task]], Iterator[tuple[Task, Outcome]]]
"""Gives each task's outcome as it ends."""

_MOST_WORKERS_BY_DEFAULT = 4
_CONNECT_S = 10
_OF_A_DASK_WORKER = Processes(threads_each=1)


@contextmanager
def on_this_computer(workers: int | None, scans: int, timeout_s: float) -> Iterator[Runner]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    at_once = min(workers or min(cores, _MOST_WORKERS_BY_DEFAULT), scans)
    processes, threads = Processes(max(1, cores // at_once)), ThreadPoolExecutor(at_once)

    def run(job: Job, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome]]:
        futures, crowded = {threads.submit(processes.run, job, task, timeout_s): task for task in tasks}, []
        for future in as_completed(futures):
            if future.result().short_of_memory and at_once > 1:
                crowded.append(futures[future])
            else:
                yield futures[future], future.result()
        for task in crowded:  # once more, with the memory to itself
            processes.end_idle()
            yield task, processes.run(job, task, timeout_s)

    try:
        yield run
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        processes.kill()
        threads.shutdown()
        processes.end_idle()


@contextmanager
def on_a_cluster(address: str, timeout_s: float) -> Iterator[Runner]:
    """Dask gives the tasks of a worker that dies to the others."""
    try:
        import distributed
    except ImportError:
        raise Refusal('--scheduler needs Dask; run pip install ".[cluster]" in the CochlearCT folder.') from None
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError):
        raise Refusal(f"No Dask scheduler answers at {address}; check the address, and that it is running.") from None

    def run(job: Job, tasks: Sequence[Task]) -> Iterator[tuple[Task, Outcome]]:
        futures = {client.submit(_on_a_dask_worker, job, task, timeout_s, pure=False): task for task in tasks}
        for future in distributed.as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
            except distributed.KilledWorker:
                outcome = Outcome(FAILED, "Every worker that took this scan died; run the batch again.")
            except Exception as error:
                raise Refusal(
                    f"The cluster failed ({type(error).__name__}); "
                    "check that it is running and that its workers have CochlearCT, then run the batch again."
                ) from None
            yield futures.pop(future), outcome

    with client:
        try:
            yield run
        finally:
            if client.status == "running":
                with suppress(Exception):
                    client.run(_free_a_dask_worker, on_error="ignore")


def _on_a_dask_worker(job: Job, task: Task, timeout_s: float) -> Outcome:
    return _OF_A_DASK_WORKER.run(job, task, timeout_s)


def _free_a_dask_worker() -> None:
    _OF_A_DASK_WORKER.end_idle()
