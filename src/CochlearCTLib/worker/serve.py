"""The script that PythonSlicer runs. It stays alive between jobs, so torch and the models load once."""

from __future__ import annotations

import gc
import json
import os
import sys
import traceback
from pathlib import Path
from typing import Any

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parents[2])  # the folder of both packages, installed or not
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy's idle threads would spin against torch's

from cochlearct import Refusal
from CochlearCTLib.worker import exchange
from CochlearCTLib.worker.tasks import TASKS


def _send(**message: Any) -> None:
    print(exchange.MARK + json.dumps(message), flush=True)


def _run(folder: Path) -> None:
    request = exchange.load(folder / exchange.REQUEST)
    task = TASKS[request["task"]]
    reply = task(**request["arguments"], progress=lambda fraction, step: _send(fraction=float(fraction), step=step))
    exchange.save(folder / exchange.REPLY, reply)


def serve() -> None:
    """Run the job in each folder named on standard input, until Slicer closes it or dies."""
    _send(pid=os.getpid())
    for line in sys.stdin:
        try:
            _run(Path(json.loads(line)))
        except Refusal as refusal:
            _send(refusal=str(refusal))
        except Exception as error:
            traceback.print_exc()
            _send(failure=f"{type(error).__name__}: {error}")
        else:
            _send(done=True)


if __name__ == "__main__":
    gc.set_threshold(200_000)  # or importing torch is slowed by sweeps
    serve()
