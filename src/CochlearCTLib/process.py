"""The PythonSlicer child process that runs jobs, one at a time, and stays warm between them."""

from __future__ import annotations

import json
import os
import shutil
import signal
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from cochlearct import Refusal
from CochlearCTLib.jobs import Job
from CochlearCTLib.worker import exchange

_SCRIPT = Path(exchange.__file__).with_name("serve.py")


class Worker:
    def __init__(self, script: Path = _SCRIPT) -> None:
        self.pid: int | None = None
        """The interpreter itself. PythonSlicer is only its launcher, and killing that would leave it running."""
        self._script = script
        self._job: Job | None = None
        self._folder = Path()
        self._unread = b""
        self._process = qt.QProcess()
        self._process.setProcessChannelMode(qt.QProcess.MergedChannels)
        self._process.connect("readyReadStandardOutput()", self._onOutput)
        self._process.connect("finished(int,QProcess::ExitStatus)", self._onExit)
        self._process.connect("errorOccurred(QProcess::ProcessError)", self._onError)

    def submit(self, job: Job) -> None:
        if self._job:
            raise Refusal(_("Another CochlearCT run is in progress; wait for it, or cancel it."))
        self._folder = Path(tempfile.mkdtemp(prefix="CochlearCT-", dir=slicer.app.temporaryPath))
        self._job, job.onCancel = job, self._kill
        try:
            exchange.save(self._folder / exchange.REQUEST, {"task": job.task, "arguments": job.arguments})
        except OSError:
            self._release()
            raise
        if self.pid:
            self._send()
        else:
            self._process.start(shutil.which("PythonSlicer") or "PythonSlicer", [str(self._script)])

    def cancel(self) -> None:
        """End the job in progress, if there is one."""
        if self._job:
            self._job.cancel()

    def stop(self) -> None:
        """Also end an idle process, which frees its memory."""
        self.cancel()
        self._kill()

    def _kill(self) -> None:
        job, self._job = self._job, None  # so that the exit is not reported as a crash
        if self.pid:
            with suppress(OSError):
                os.kill(self.pid, signal.SIGTERM)
        self._process.kill()
        self._process.waitForFinished(3000)
        self._process.close()  # an interpreter that had not yet told its pid finds its input closed, and exits
        self.pid, self._unread, self._job = None, b"", job
        self._release()

    def _release(self) -> Job | None:
        job, self._job = self._job, None
        if job:
            shutil.rmtree(self._folder, ignore_errors=True)
        return job

    def _send(self) -> None:
        self._process.write(json.dumps(str(self._folder)).encode() + b"\n")

    def _onOutput(self) -> None:
        *lines, self._unread = (self._unread + self._process.readAllStandardOutput().data()).split(b"\n")
        for line in lines:
            text, _mark, message = line.decode(errors="replace").rstrip().partition(exchange.MARK)
            if self._job and text:
                self._job.onLog(text)
            if self._job and message:
                self._onMessage(self._job, json.loads(message))

    def _onMessage(self, job: Job, message: dict[str, Any]) -> None:
        if "pid" in message:
            self.pid = message["pid"]
            self._send()
        elif "step" in message:
            job.advance(message["fraction"], message["step"])
        elif "refusal" in message:
            self._fail(Refusal(message["refusal"]))
        elif "failure" in message:
            self._kill()  # after a CUDA error, for one, the process is of no further use
            job.end(RuntimeError(message["failure"]))
        else:
            self._job, folder = None, self._folder
            job.complete(lambda: _collect(folder))

    def _fail(self, error: Exception) -> None:
        if job := self._release():
            job.end(error)

    def _onExit(self, code: int) -> None:
        self.pid, self._unread = None, b""
        text = _("The worker process stopped with code {code}. If memory ran out, crop the scan to the head.")
        self._fail(RuntimeError(text.format(code=code)))

    def _onError(self, error: int) -> None:
        if error == qt.QProcess.FailedToStart:  # any other error is followed by an exit
            self._fail(RuntimeError(_("PythonSlicer did not start: {why}").format(why=self._process.errorString())))


def _collect(folder: Path) -> dict[str, Any]:
    try:
        return exchange.load(folder / exchange.REPLY)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@cache
def sharedWorker() -> Worker:
    """The one worker of both modules."""
    worker = Worker()
    slicer.mrmlScene.AddObserver(slicer.vtkMRMLScene.StartCloseEvent, lambda *event: worker.cancel())
    slicer.app.connect("aboutToQuit()", worker.stop)
    return worker
