import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cochlearct import Refusal
from cochlearct.anatomy.model import load_shape_model
from cochlearct.volume import Grid, Volume
from Testing.training import clinic
from training import loop, methods, processes
from training.job import Job
from training.mixing import Mix
from training.own.preparing import prepare_cases
from training.papers.cgan import train_cgan
from training.recipe import RECIPES, read_recipe
from training.restorer.pool import Pair
from training.workspace import Workspace

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    clinic.write_patient(folder / "a")
    (folder / "cases.csv").write_text("subject,post_ct,side,markups\na,a/post.nrrd,right,a/right.mrk.json")
    prepare_cases(folder / "cases.csv", folder / "own")
    return Workspace(folder, CPU)


def cgan(checkpoint, killed_at=None):
    cochlea, calls = load_shape_model().mean, iter(range(100))
    grid, noise = Grid.around(cochlea.centre, (24,) * 3, 0.4), np.random.default_rng(0).normal(0, 500, (2, 24, 24, 24))
    pair = Pair(*(Volume(each, grid.affine) for each in noise.cumsum(0)), cochlea, np.zeros((1, 3)), False, "")

    def draw(_rng):
        if next(calls) == killed_at:
            raise KeyboardInterrupt
        return pair

    changes = ["generator={epochs=2, validation_epochs=1, checkpoint_steps=2, box_voxels=12, network.size=24}"]
    settings = read_recipe(RECIPES / "cgan-3d-wl1.toml", clinic.TINY_GENERATOR + changes)["generator"]
    scores = train_cgan(settings, draw, [pair], checkpoint, CPU)[1]
    return scores, torch.load(checkpoint)["network"]


def test_a_killed_cgan_resumes_exactly_and_its_curves_have_no_seam(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        cgan(tmp_path / "killed.pt", killed_at=3)
    (scores, resumed), (whole_scores, whole) = cgan(tmp_path / "killed.pt"), cgan(tmp_path / "whole.pt")
    assert scores == whole_scores
    assert all(torch.equal(resumed[name], whole[name]) for name in whole)
    board = EventAccumulator(str(tmp_path / "killed")).Reload()
    validated = {event.step: event.value for event in board.Scalars("validation_mssim")}
    assert list(validated) == [2, 4]
    assert 2 * scores["epoch"] == max(validated, key=validated.get)
    assert board.Images("Post-CT, synthetic, Pre-CT")[0].width == 3 * 24


def test_a_run_that_diverges_stops_and_a_damaged_checkpoint_is_named(tmp_path):
    arguments = lambda _rng, _done: {"loss": torch.tensor(torch.nan)}, {}, {"steps": 1, "seed": 0}, tmp_path / "a.pt"
    with pytest.raises(Refusal, match="diverged"):
        loop.run(*arguments)
    assert not (tmp_path / "a.pt").exists()
    (tmp_path / "a.pt").write_bytes(b"half")
    with pytest.raises(Refusal, match=r"a\.pt is damaged"):
        loop.run(*arguments)


def test_a_changed_recipe_does_not_get_the_old_checkpoint(own, tmp_path):
    def train(*changes):
        recipe = read_recipe(RECIPES / "slices-2d.toml", [*clinic.TINY_LOCATOR, *changes])
        methods.train(own, recipe, tmp_path / "model.npz")
        return dict(np.load(tmp_path / "model.npz"))

    np.testing.assert_equal(train(), train())
    with pytest.raises(Refusal, match=r"change to locator\.rate"):
        train("locator.rate=0.1")


def test_a_scan_with_one_ear_marked_loses_the_other(own):
    (head,) = own.own("train").heads
    mirrored = head.cochlea("right") * (-1, 1, 1)
    assert head.field.depth_mm(head.cochlea("right")) > 15 > -15 > head.field.depth_mm(mirrored)
    assert head.implanted == ("right",)


def test_real_samples_get_their_share_and_an_unused_source_is_not_loaded(rng):
    both = Mix.of(0.25, lambda: "real", lambda: "simulated")
    assert [both.pick(rng) for _ in range(2000)].count("real") == pytest.approx(500, abs=60)
    assert Mix.of(1, lambda: "real", pytest.fail).pick(rng) == "real"


def test_two_processes_under_torchrun_take_the_mean_of_their_steps(own, tmp_path, monkeypatch):
    changes = [*clinic.TINY_LOCATOR, "locator={epoch_steps=1, rate=0.2}"]
    launcher = ["torch.distributed.run", "--nproc-per-node=2", "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0"]
    command = ["training", "train", RECIPES / "headlocnet-mc.toml", "-o", tmp_path / "model.npz", "--work", own.folder]
    subprocess.run(
        [sys.executable, "-m", *launcher, "--local-addr=127.0.0.1", "-m", *command, "--device=cpu"]
        + [f"--set={change}" for change in changes],
        check=True,
        cwd=RECIPES.parents[1],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"},
    )
    alone = []
    for rank in (0, 1):
        monkeypatch.setattr(processes, "rank", lambda rank=rank: rank)
        recipe = read_recipe(RECIPES / "headlocnet-mc.toml", [*changes, f"name=alone-{rank}"])
        method = methods.method_of(recipe)
        alone.append(method.train(Job(own, recipe, method.kind)).networks["locator"].state_dict()["content.2.bias"])
    assert (alone[0] - alone[1]).abs().max() > 1e-3
    together = np.load(tmp_path / "model.npz")["locator.content.2.bias"]
    assert together == pytest.approx(torch.stack(alone).mean(0).numpy(), abs=1e-5)
