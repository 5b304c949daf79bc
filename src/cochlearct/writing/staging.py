"""The hidden subfolder in which files are made whole before they take their names."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile

from cochlearct.errors import Refusal

STAGING = ".cochlearct-partial"


@contextmanager
def staging_in(folder: Path) -> Iterator[Path]:
    """Yield an empty folder on the same disk. One run at a time has it, and clears what a killed one left."""
    from filelock import FileLock, Timeout

    home = folder / STAGING
    lock = FileLock(home / "lock", timeout=0)
    with refusing_disk_errors(folder):
        home.mkdir(parents=True, exist_ok=True)
        try:
            with suppress(NotImplementedError):  # some clusters' file systems have no locks
                lock.acquire()
        except Timeout:
            raise Refusal(f"Another run is writing to {folder}; wait for it, or choose another folder.") from None
        try:
            for left in (home / "new", *folder.glob(f"{STAGING}-*")):
                shutil.rmtree(left, ignore_errors=True)
            (home / "new").mkdir()
            yield home / "new"
        finally:
            shutil.rmtree(home, ignore_errors=True)
            lock.release()
            with suppress(OSError):  # Windows deletes no file that is open
                home.rmdir()


def flush(path: Path) -> None:
    """A network disk may report only now that it is full."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())


def arrive(staged: Path, path: Path) -> None:
    """Replace one file in one step."""
    flush(staged)
    staged.replace(path)


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be made or written to. Creates nothing."""
    with refusing_disk_errors(folder):
        nearest = next(each for each in (folder, *folder.absolute().parents) if each.is_symlink() or each.exists())
        TemporaryFile(dir=nearest).close()


@contextmanager
def refusing_disk_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Refusal(
            f"Results cannot be written to {folder} ({error.strerror}); choose a writable folder with room to spare."
        ) from None
