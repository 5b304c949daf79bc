"""The package as a user installs it. Its dependencies are this environment's, so nothing is downloaded."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
OFFLINE = ("--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir")
NO_NETWORK = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.__new__", "socket.getaddrinfo") and os._exit(77))
"""


def run(*command, cwd, **environment):
    done = subprocess.run(command, cwd=cwd, env={**os.environ, **environment}, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def package_in(folder):
    paths = (path for path in (folder / "cochlearct").rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(folder): path.read_bytes() for path in paths}


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_wheel_and_a_git_url_install_every_file_and_analyse_a_scan_with_no_network(tmp_path):
    clone, from_wheel, from_git = (tmp_path / name for name in ("clone", "from wheel ö", "from-git"))
    shutil.copytree(ROOT / "src", clone / "src", ignore=shutil.ignore_patterns("__pycache__", "*.egg-info"))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, clone)
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "core.compression=0")
    for command in (("init",), ("add", "."), ("commit", "--no-gpg-sign", "--message", "Copy")):
        run(*git, *command, cwd=clone)

    pip = (sys.executable, "-m", "pip", "--disable-pip-version-check")
    install = (*pip, "install", *OFFLINE, "--no-compile", "--target")
    run(*pip, "wheel", *OFFLINE, clone, cwd=tmp_path)
    run(*install, from_wheel, *tmp_path.glob("*.whl"), cwd=tmp_path)
    run(*install, from_git, f"git+{clone.as_uri()}", cwd=tmp_path)
    assert package_in(from_wheel).keys() == package_in(clone / "src").keys()
    assert package_in(from_git) == package_in(from_wheel)

    (from_wheel / "sitecustomize.py").write_text(NO_NETWORK)
    outside = {"cwd": tmp_path, "PYTHONPATH": str(from_wheel)}
    sample = run(sys.executable, "-c", "import cochlearct; print(cochlearct.SAMPLE_SCAN)", **outside).strip()
    assert from_wheel in Path(sample).parents
    run(from_wheel / "bin" / "cochlearct", "analyze", sample, "-o", "out", **outside)
    result = json.loads((tmp_path / "out" / "result.json").read_text())
    assert (result["content"], result["ears"]["right"]["implanted"]) == ("both", True)
    assert 8 < result["ears"]["right"]["anatomy"]["a_mm"] < 11
    assert (tmp_path / "out" / "report.html").is_file()
