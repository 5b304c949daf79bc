import pytest

from cochlearct.cohorts import job, processes
from Testing.cochlearct.cohorts import standins


@pytest.fixture
def analysed(monkeypatch):
    """Runs each job in this process and without the networks, and lists the scans that had one."""
    names = []

    def run(_, work, task, timeout_s):
        names.append(task.name)
        return processes._attempt(work, task)

    monkeypatch.setattr(processes.Processes, "run", run)
    monkeypatch.setattr(job, "analyse", standins.without_networks)
    monkeypatch.setattr("cochlearct.cohorts.runners._MOST_WORKERS_BY_DEFAULT", 1)
    return names
