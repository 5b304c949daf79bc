"""The child process, behind a launcher like Slicer's."""

from pathlib import Path

import numpy as np
import pytest
import slicer

from cochlearct import Refusal
from cochlearct.volume import Volume
from CochlearCTLib.jobs import Cancelled, Job
from CochlearCTLib.process import Worker, sharedWorker
from Testing.Slicer import phantoms
from Testing.Slicer.helpers import data_nodes, wait_until

TOY = Path(__file__).with_name("toy_worker.py")


@pytest.fixture
def child():
    worker = Worker(TOY)
    yield worker
    worker.stop()
    assert not list(Path(slicer.app.temporaryPath).iterdir()), "a scan was left in the temporary folder"


def submit(worker, task, **arguments):
    job = Job(task, arguments, lambda reply: reply)
    job.lines = []
    job.onLog = job.lines.append
    worker.submit(job)
    return job


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def test_values_progress_and_output_come_back_from_one_warm_process(child):
    volume = Volume(np.arange(24, dtype=np.int16).reshape(2, 3, 4)[:, ::2], np.eye(4), synthetic=True)
    job = submit(child, "echo", nested={"ö": [volume, None, np.float32(0.5)]})
    first = job.wait()
    copy, *rest = first["nested"]["ö"]
    assert (copy.array.tolist(), copy.array.dtype, copy.synthetic) == (volume.array.tolist(), np.int16, True)
    assert rest == [None, 0.5]
    assert (job.fraction, job.lines) == (0.5, ["not UTF-8: \ufffd", "no end of line", "Halfway"])
    with pytest.raises(Refusal, match="Not this scan"):
        submit(child, "refuse").wait()
    assert submit(child, "echo").wait()["pid"] == first["pid"]


def test_cancelling_ends_the_interpreter_and_not_just_its_launcher(child):
    job = submit(child, "locate")
    wait_until(lambda: job.step == "Hanging")
    with pytest.raises(Refusal, match="in progress"):
        submit(child, "echo")
    pid = child.pid
    job.cancel()
    wait_until(lambda: has_ended(pid))
    with pytest.raises(Cancelled):
        job.wait()
    assert submit(child, "echo").wait()["pid"] != pid


def test_a_job_that_is_cancelled_before_the_process_is_up_does_not_disturb_the_next(child):
    submit(child, "locate").cancel()
    assert submit(child, "echo", value=1).wait()["value"] == 1


@pytest.mark.parametrize(("task", "message"), [("divide", "ZeroDivisionError"), ("crash", "stopped with code 9")])
def test_a_failure_is_reported_and_the_next_job_gets_a_new_process(child, task, message):
    with pytest.raises(RuntimeError, match=message):
        submit(child, task).wait()
    assert submit(child, "echo", value=1).wait()["value"] == 1


def test_a_missing_launcher_is_reported(child, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(RuntimeError, match="PythonSlicer did not start"):
        submit(child, "echo").wait()


def test_closing_the_scene_in_mid_run_ends_the_run(monkeypatch, phantom_atlas, open_panel):
    sharedWorker().stop()
    monkeypatch.setattr(sharedWorker(), "_script", TOY)
    with phantoms.library(monkeypatch, phantom_atlas):
        phantoms.add_scan()
        ui = open_panel("HeadLocNet").ui
        ui.applyButton.click()
    wait_until(lambda: ui.statusLabel.text == "Hanging")
    assert ui.progressBar.value == 10
    pid = sharedWorker().pid
    slicer.mrmlScene.Clear()
    wait_until(lambda: has_ended(pid))
    assert not ui.cancelButton.visible
    assert not data_nodes()
