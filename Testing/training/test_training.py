import numpy as np
import pytest
import torch

import cochlearct
from cochlearct.anatomy.measures import measure
from cochlearct.locating.network import HeadLocNet
from training import methods
from training.data.prepared import VALIDATION
from training.evaluation import anatomy, restoring
from training.evaluation.setting import Setting
from training.locator.loss import locator_loss
from training.recipe import RECIPES, read_recipe
from training.shape_model import build_shape_model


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
    methods.train(workspace, recipe, tmp_path / "model.npz")
    restoration = cochlearct.restore(cochlearct.SAMPLE_SCAN, **{option: tmp_path / "model.npz"})
    assert f"brief-{name}" in (restoration.model, restoration.location.model)


def test_an_unlabelled_landmark_or_a_cut_ear_teaches_the_locator_nothing():
    maps = HeadLocNet(ears=2, spacing_mm=3, widths=[4, 4])(torch.zeros(2, 8, 8, 8))
    maps.heat.retain_grad()
    landmarks = torch.zeros(2, 2, 7, 3)
    landmarks[:, 0, 1] = torch.nan
    sum(locator_loss(maps, landmarks, torch.tensor([[1, torch.nan]] * 2), 6).values()).backward()
    taught = maps.heat.grad.abs().sum((0, 1, 2, 3)) > 0
    assert taught.tolist() == [[True, False, True, True, True, True, True], [False] * 7]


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
