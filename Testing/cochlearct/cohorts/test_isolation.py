"""Real processes, really killed."""

import sys
import time

import pytest

from cochlearct import Refusal
from cochlearct.cohorts import job
from cochlearct.cohorts.pipeline import batch
from cochlearct.cohorts.processes import Processes
from Testing.cochlearct.cohorts.standins import misbehaving, nothing, rows, scan

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")


@pytest.fixture
def archive_of(tmp_path, monkeypatch):
    monkeypatch.setattr(job, "analyse", misbehaving)
    monkeypatch.setattr(job, "rehearse", nothing)
    return lambda *names: [scan(tmp_path / "Quixote" / f"{name}.nrrd") for name in names][-1].parent


def test_a_scan_that_crashes_or_is_killed_stops_no_other_and_names_no_file(archive_of, tmp_path, capfd):
    batch(archive_of("bug", "crash", "memory", "refuse", "sound"), tmp_path / "out", workers=1)
    table = rows(tmp_path / "out" / "scans.csv")
    assert [row["status"] for row in table] == ["failed", "failed", "failed", "refused", "done"]
    for row, cause in zip(table, ("KeyError in standins.py", "crashed", "lack of memory", "No; never.")):
        assert cause in row["reason"]
    assert "Quixote" not in str([table, capfd.readouterr()])


def test_a_scan_that_was_killed_beside_others_is_tried_again_alone(archive_of, tmp_path):
    cohort = batch(archive_of("crowded", "refuse"), tmp_path / "out", workers=2)
    assert [each.reason for each in cohort.scans] == ["No; never."] * 2


def test_a_job_that_hangs_is_stopped():
    assert "stopped after 0.2 s" in Processes(1).run(time.sleep, 60, 0.2).reason


def test_a_cluster_finishes_the_batch_though_a_worker_is_killed(archive_of, tmp_path):
    distributed, psutil = pytest.importorskip("distributed"), pytest.importorskip("psutil")
    archive = archive_of("kill-the-parent", "refuse")
    local = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path / "dask"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **local) as cluster:
        before = {worker.pid for worker in cluster.workers.values()}
        cohort = batch(archive, tmp_path / "out", scheduler=cluster.scheduler_address)
        assert sum(map(psutil.pid_exists, before)) == 1
    assert [each.status for each in cohort.scans] == ["done", "refused"]
    assert len(rows(tmp_path / "out" / "ears.csv")) == 2


def test_without_dask_a_scheduler_is_refused_with_the_remedy(archive_of, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(Refusal, match=r'pip install "\.\[cluster\]"'):
        batch(archive_of("a"), tmp_path / "out", scheduler="unused")
