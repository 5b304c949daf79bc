import numpy as np
import pytest
import torch

import cochlearct
from cochlearct.anatomy.measures import measure
from cochlearct.locating.network import HeadLocNet
from training import loop
from training.data.prepared import VALIDATION
from training.evaluation import anatomy, restoring
from training.evaluation.setting import Setting
from training.locator.loss import locator_loss
from training.paper_networks import PaperHeadLocNet, paper_generator
from training.restorer import losses
from training.shape_model import build_shape_model
from training.workspace import RECIPES, read_recipe


def shortened(name):
    recipe = read_recipe(RECIPES / f"{name}.toml")
    recipe["pool"]["count"] = 5
    for settings in (*recipe.values(), recipe.get("generator", {}).get("refinement")):
        if isinstance(settings, dict) and "steps" in settings:
            settings["steps"] = 4
    return recipe


@pytest.mark.parametrize(("name", "option"), [("headlocnet", "locator_model"), ("cochlearmar", "model")])
def test_each_recipe_trains_and_its_model_file_runs(workspace, tmp_path, name, option):
    recipe = shortened(name) | {"name": f"brief-{name}"}
    workspace.train(recipe, tmp_path / "model.npz")
    restoration = cochlearct.restore(cochlearct.SAMPLE_SCAN, **{option: tmp_path / "model.npz"})
    assert f"brief-{name}" in (restoration.model, restoration.location.model)


def test_a_killed_run_resumes_exactly(tmp_path):
    def train(checkpoint, killed_at=None):
        network = loop.seeded(lambda: torch.nn.Linear(3, 1), 0, torch.device("cpu"))
        optimiser = loop.adamw(network, {"rate": 0.05, "weight_decay": 0.01})

        def step(rng, done):
            if done == killed_at:
                raise KeyboardInterrupt
            x = torch.from_numpy(rng.normal(size=(4, 3))).float()
            loss = (network(x)[:, 0] - x.sum(1)).square().mean()
            loop.descend(loss, optimiser)
            return {"loss": loss}

        loop.run(step, {"network": network, "optimiser": optimiser}, {"steps": 200, "seed": 1}, checkpoint)
        return network.weight.detach()

    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "killed.pt", killed_at=0.75)
    resumed = train(tmp_path / "killed.pt")
    assert torch.equal(resumed, train(tmp_path / "whole.pt"))
    assert resumed.numpy() == pytest.approx(1, abs=0.02)


def test_the_weighted_l1_gives_the_box_the_papers_weight():
    weights = losses.box_weights(torch.tensor([True, False]), 56**3, 96**3)
    assert weights.tolist() == pytest.approx([5.04, 1], abs=0.005)
    loss = losses.weighted_l1(torch.zeros(2), torch.tensor([1500.0, -3000.0]), weights)
    assert float(loss) == pytest.approx((5.038 + 2) / 2, abs=0.001)


def test_an_unlabelled_landmark_or_a_cut_ear_teaches_the_locator_nothing():
    maps = HeadLocNet(ears=2, spacing_mm=3, widths=[4, 4])(torch.zeros(2, 8, 8, 8))
    maps.heat.retain_grad()
    landmarks = torch.zeros(2, 2, 7, 3)
    landmarks[:, 0, 1] = torch.nan
    sum(locator_loss(maps, landmarks, torch.tensor([[1, torch.nan]] * 2), 6).values()).backward()
    taught = maps.heat.grad.abs().sum((0, 1, 2, 3)) > 0
    assert taught.tolist() == [[True, False, True, True, True, True, True], [False] * 7]


def test_the_yardsticks_have_the_papers_size():
    sizes = [sum(p.numel() for p in network.parameters()) for network in (PaperHeadLocNet(), paper_generator())]
    assert sizes == pytest.approx([19.07e6 + 0.96e6, 23.5e6], rel=0.01)


def test_no_subject_is_in_two_splits(workspace):
    train, check = (
        {h.subject for h in d.heads} | {x.specimen.name for x in d.labyrinths}
        for d in (workspace.data, workspace.split("check"))
    )
    assert train == {"pcir-a", "nasalseg-020", "nasalseg-021", "f01", "t06"}
    assert not train & (check | set(VALIDATION))


def test_a_shape_model_built_from_real_masks_has_a_cochleas_size_and_varies(workspace):
    model = build_shape_model(workspace.data, workspace.data.labyrinths)
    assert measure(model.mean).a_mm == pytest.approx(9.2, abs=0.6)
    assert 0.1 < np.linalg.norm(model.vertex_shifts, axis=(1, 2)).mean() < 0.5


@pytest.mark.parametrize(("stage", "control"), [(restoring, "inpainting"), (anatomy, "PostCTseg2")])
def test_an_evaluation_prints_its_tables_beside_a_control(workspace, scans, stage, control):
    text = "\n".join(stage.evaluate(Setting(workspace.split("check"), scans, share=0.03)))
    assert control in text
    assert "nan" not in text
