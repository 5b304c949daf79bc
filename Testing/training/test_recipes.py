import pytest
import torch

from cochlearct import Refusal
from training import methods
from training.recipe import RECIPES, read_recipe
from training.workspace import Workspace

WHOLE = [path for path in sorted(RECIPES.rglob("*.toml")) if "name" in read_recipe(path)]


@pytest.mark.parametrize("path", WHOLE, ids=lambda path: str(path.relative_to(RECIPES)))
def test_every_recipe_is_in_order(path):
    assert methods.method_of(recipe := read_recipe(path)).kind.name == recipe["kind"]


def test_a_recipe_anywhere_builds_on_a_shipped_one_and_settings_change_it(tmp_path):
    (tmp_path / "mine.toml").write_bytes(b'\xef\xbb\xbfbase = "headlocnet-mc.toml"\r\nlocator.network.width = 8\r\n')
    recipe = read_recipe(tmp_path / "mine.toml", ["name=mine", "locator.rate = 1e-3"])
    assert (recipe["name"], recipe["locator"]["rate"], recipe["locator"]["epochs"]) == ("mine", 1e-3, 30)
    assert recipe["locator"]["network"] == {"width": 8, "spacing_mm": 2.25, "size": 96, "classifies": True}


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("headlocnet-1", "locator.rat=1", r"locator\.rat is not a setting"),
        ("headlocnet-1", "locator.rate=fast", r"locator\.rate should be a valid number"),
        ("headlocnet-1", "locator.network.landmarks=['apex']", "should be one of mastoid"),
        ("headlocnet-1", "locator.network.size=90", "multiple of 8"),
        ("headlocnet-1", "name=../elsewhere", "name should be letters"),
        ("headlocnet-1", "kind=Other", "kind and method"),
        ("headlocnet-1", "width", "cannot be read"),
        ("headlocnet-1", "start=shipped", "other networks"),
        ("headlocnet-1", "real_share=1", "run `prepare`"),
        ("headlocnet-1", "real_share=0", "no public scans"),
        ("headlocnet-m", "locator.shape_constraint=true", "only with one landmark"),
        ("cgan-3d-wl1", "pool.size=64", r"pool\.size"),
        ("cgan-3d-wl1", "generator.network.size=48", "box_voxels"),
        ("cochlearmar", "generator.refinement.steps=0", r"generator\.refinement\.steps"),
        ("fine-tune-cochlearmar", "start=absent.npz", "cannot be read"),
        ("fine-tune-cochlearmar", "real_share=2", "real_share"),
    ],
)
def test_a_bad_recipe_is_refused_by_name(tmp_path, name, change, cause):
    workspace = Workspace(tmp_path, torch.device("cpu"), tmp_path / "scans")
    with pytest.raises(Refusal, match=cause):
        methods.train(workspace, read_recipe(RECIPES / f"{name}.toml", [change]), tmp_path / "model.npz")
    assert not (tmp_path / "model.npz").exists()


@pytest.mark.parametrize(("text", "cause"), [("name = ", "line 1|end of document"), ('base = "bad.toml"', "own base")])
def test_a_file_that_is_no_recipe_is_refused(tmp_path, text, cause):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(Refusal, match=cause):
        read_recipe(tmp_path / "bad.toml")
