"""Real kills and a really full disk. Each run is forked, so that it starts at once."""

import os
import signal
import subprocess
import sys
from itertools import count

import pytest

from cochlearct import Refusal
from cochlearct.writing import save
from cochlearct.writing.export import write_export
from cochlearct.writing.staging import STAGING, staging_in
from Testing.cochlearct.reading.exports import ramp, series
from Testing.cochlearct.writing.results import contents, location, restoration

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]


def killed_while_saving(result, folder, *, step):
    """Kill a run just before its nth change to a folder. False if it ended before that."""
    if (child := os.fork()) == 0:
        steps = count()

        def kill(event, _):
            if event in ("os.mkdir", "os.rename", "os.remove", "os.rmdir", "shutil.copyfile") and next(steps) == step:
                os.kill(os.getpid(), signal.SIGKILL)

        sys.addaudithook(kill)
        try:
            save(result, folder)
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


def files(folder):
    return {name: content for name, content in contents(folder).items() if content is not None}


def test_a_kill_at_any_step_leaves_one_whole_run_and_never_a_mixture(tmp_path):
    earlier, later = location("left"), location("right")
    old, new = (files(save(result, tmp_path / result.content).parent) for result in (earlier, later))
    outcomes = set()
    for step in count():
        folder = save(earlier, tmp_path / str(step)).parent
        if not killed_while_saving(later, folder, step=step):
            break
        if (folder / "result.json").exists():
            outcomes.add(["old", "new"][[old, new].index(files(folder))])
        else:
            assert files(folder / "earlier-run-1") == old
            outcomes.add("set aside")
    assert outcomes == {"old", "set aside", "new"}
    assert contents(folder) == new


def test_what_killed_runs_leave_does_not_pile_up(tmp_path):
    save(location("left"), tmp_path)
    before = contents(tmp_path)
    (tmp_path / f"{STAGING}-x1y2").mkdir()
    for step in (6, 9, 12):
        assert killed_while_saving(location("left"), tmp_path, step=step)
        assert [path.name for path in tmp_path.glob(".*")] == [STAGING]
    save(location("left"), tmp_path)
    assert files(tmp_path) == before
    assert not list(tmp_path.glob(".*"))


def test_two_runs_never_write_to_one_folder_at_once(tmp_path):
    with staging_in(tmp_path) as staging:
        with pytest.raises(Refusal, match="Another run"):
            save(location(), tmp_path)
        assert staging.is_dir()


@pytest.fixture
def small_disk(tmp_path):
    command = ["mount", "-t", "tmpfs", "-o", "size=256k", "tmpfs", tmp_path]
    if sys.platform != "linux" or subprocess.run(command, capture_output=True).returncode:
        pytest.skip("needs the right to mount a small disk")
    yield tmp_path
    subprocess.run(["umount", tmp_path], check=True)


def test_a_disk_that_fills_at_any_point_leaves_the_earlier_run_whole(small_disk):
    folder = save(restoration(), small_disk / "out").parent
    before, disk = contents(folder), os.statvfs(small_disk)
    for blocks in range(disk.f_bavail):
        (small_disk / "filler").write_bytes(bytes((disk.f_bavail - blocks) * disk.f_frsize))
        try:
            save(restoration(), folder)
        except Refusal:
            assert contents(folder) == before
        else:
            break
    assert 10 < blocks < disk.f_bavail - 1
    assert contents(folder) == before


def test_a_disk_that_fills_during_an_export_leaves_no_slice(small_disk):
    with pytest.raises(Refusal, match="room to spare"):
        write_export({"left": ramp(), "right": ramp(shape=(80, 14, 16))}, series()[0], small_disk, model="")
    assert contents(small_disk) == {}


def test_another_program_s_report_is_never_overwritten(tmp_path):
    (tmp_path / "report.html").write_text("<p>mine")
    with pytest.raises(Refusal, match="would be lost"):
        save(location(), tmp_path)
    assert contents(tmp_path) == {"report.html": b"<p>mine"}
