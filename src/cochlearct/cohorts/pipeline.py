"""From an archive or a case list to a folder of results, tables and a contact sheet."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

from cochlearct.cohorts import job, names
from cochlearct.cohorts.folder import check_outputs, publish, shelve_unlisted, write_key
from cochlearct.cohorts.job import Options, Task
from cochlearct.cohorts.key import assign, read_key
from cochlearct.cohorts.listing import list_sources
from cochlearct.cohorts.processes import DONE, PENDING
from cochlearct.cohorts.result import Cohort, CohortScan
from cochlearct.cohorts.runners import Runner, on_a_cluster, on_this_computer
from cochlearct.errors import Refusal
from cochlearct.progress import Progress, part, silent
from cochlearct.writing.staging import staging_in

_LISTING_SHARE = 0.05
_PUBLISH_EVERY_S = 15.0
_PUBLISHING_SHARE = 0.02


def batch(
    source: str | os.PathLike[str],
    folder: str | os.PathLike[str],
    *,
    stage: str = "analyze",
    key: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    timeout_s: float = 1800,
    device: str = "auto",
    model: str | os.PathLike[str] | None = None,
    locator_model: str | os.PathLike[str] | None = None,
    contact_model: str | os.PathLike[str] | None = None,
    catalogue: str | os.PathLike[str] | None = None,
    progress: Progress = silent,
) -> Cohort:
    """Analyse every scan under a folder, or in a case list, that `folder` does not hold the results of yet.

    A scan that is refused, crashes or hangs gets a row that says so, and the rest go on.

    Example:
        >>> cohort = cochlearct.batch("archive", "results")  # doctest: +SKIP
        >>> [(scan.name, scan.status) for scan in cohort.scans]  # doctest: +SKIP
        [('scan-0001', 'done'), ('scan-0002', 'refused')]
    """
    given = {"model": model, "locator_model": locator_model, "contact_model": contact_model, "catalogue": catalogue}
    options = Options.checked(stage, device, {name: _absolute(file) for name, file in given.items() if file})
    if (workers is not None and (workers < 1 or scheduler)) or not 0 < timeout_s <= 1e6:
        raise Refusal("The options do not fit; give --workers (1 or more) or --scheduler, and a --timeout in seconds.")
    output = _absolute(folder)
    key_file = _absolute(key or output / names.KEY)
    check_outputs(output, key_file, _absolute(source))
    sources = list_sources(_absolute(source), output, options, part(progress, 0, _LISTING_SHARE))
    with staging_in(output) as staging:
        taken = [path.name for name in (names.BY_SCAN, names.UNLISTED) for path in (output / name).glob("*")]
        named, new_key = assign(sources, read_key(key_file) if key_file.exists() else {}, taken)
        of_the_options = options.fingerprint()
        tasks = [
            Task(name, each, output / names.BY_SCAN / name, options, job.fingerprint(each, of_the_options))
            for name, each in named.items()
        ]
        runner: AbstractContextManager[Runner] = (
            on_a_cluster(scheduler, timeout_s) if scheduler else on_this_computer(workers, len(tasks), timeout_s)
        )
        with runner as run:
            if options.files or device == "cuda" or scheduler:
                progress(_LISTING_SHARE, "Trying the options on the sample scan")
                _rehearse(run, tasks[0])
            write_key(new_key, key_file)
            unlisted = shelve_unlisted(output, named)
            into_output = partial(publish, output=output, staging=staging)
            scans = _work_through(tasks, run, into_output, part(progress, _LISTING_SHARE, 1))
    return Cohort(scans, output, key_file, unlisted)


def _absolute(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def _rehearse(run: Runner, task: Task) -> None:
    for _, outcome in run(job.rehearse, [task]):
        if outcome.status != DONE:
            raise Refusal(outcome.reason)


def _scans(tasks: list[Task]) -> dict[str, CohortScan]:
    """A subject goes by the number of their first scan."""
    scans: dict[str, CohortScan] = {}
    subjects: dict[str, str] = {}
    for task in tasks:
        case, done = task.source.case, job.is_done(task)
        details = {"scanner": task.source.scanner}
        if case:
            subject = subjects.setdefault(case.subject, task.name.replace("scan", "subject"))
            details |= {"subject": subject, "case": case.label, "split": case.split}
        sides = case.sides if case else ()
        scans[task.name] = CohortScan(task.name, DONE if done else PENDING, None, task.folder, done, details, sides)
    return scans


def _work_through(
    tasks: list[Task], run: Runner, write: Callable[[list[CohortScan]], None], progress: Progress
) -> tuple[CohortScan, ...]:
    """The tables are written before and after, and meanwhile so seldom that it takes a fixed share of the time."""
    scans = _scans(tasks)
    waiting = [task for task in tasks if scans[task.name].status == PENDING]

    def published() -> float:
        start = time.monotonic()
        write(list(scans.values()))
        return start + max(_PUBLISH_EVERY_S, (time.monotonic() - start) / _PUBLISHING_SHARE)

    due = published()
    try:
        progress(0, f"{len(waiting)} of {len(tasks)} scans to analyse")
        for ended, (task, outcome) in enumerate(run(job.analyse, waiting), 1):
            if outcome.status != DONE:
                job.disown(task)
            scans[task.name] = replace(scans[task.name], status=outcome.status, reason=outcome.reason)
            if time.monotonic() > due:
                due = published()
            progress(ended / len(waiting), f"{task.name} {outcome.status}, {len(waiting) - ended} to go")
    finally:
        if waiting:
            published()
    return tuple(scans.values())
