import numpy as np
import pytest
import torch

from cochlearct.electrodes.finding import tube
from training.contacts import samples
from training.contacts.pool import Pool
from training.contacts.train import train_reader, train_tracer
from training.recipe import RECIPES, read_recipe


@pytest.fixture(scope="module")
def pool(workspace, tmp_path_factory):
    pool = Pool(tmp_path_factory.mktemp("implants"), ears=2, seed=1)
    pool.fill(workspace.data, torch.device("cpu"))
    return pool


def test_a_crop_is_brighter_where_its_truth_puts_contacts(pool, rng):
    crops = [samples.crop(rng, pool[number], (24, 32, 40)) for number in range(len(pool))]
    hu = torch.stack([torch.nn.functional.avg_pool3d(crop.hu[None], 2)[0] for crop in crops])
    on_contact = torch.stack([crop.to_contact_mm.norm(dim=-1) < 0.35 for crop in crops])
    assert hu[on_contact].median() > hu.flatten().quantile(0.97)


def test_a_tube_marks_each_contact_once_between_its_ends(pool, rng):
    tubes = [samples.straightened(rng, implant) for implant in samples.whole_arrays(pool) for _ in range(3)]
    whole = [each for each in tubes if each.contacts]
    assert 0 < len(whole) < len(tubes)
    for each in whole:
        first, last = (float(end @ torch.arange(tube.SECTIONS).float()) for end in (each.first, each.last))
        assert float(each.contact.sum()) == pytest.approx(int(each.contacts), abs=0.01)
        assert 10 < (last - first) * tube.STEP_MM < 31


def test_both_networks_take_a_step_of_the_shipped_recipe(pool, tmp_path):
    recipe, cpu = read_recipe(RECIPES / "contacts.toml"), torch.device("cpu")
    small = {"crops": [[16, 16, 16, 2]], "batch": 2}
    for name, train in (("tracer", train_tracer), ("reader", train_reader)):
        before, after = (train(recipe[name] | small | {"steps": n}, pool, tmp_path / f"{name}.pt", cpu) for n in (1, 2))
        assert all(np.isfinite(each.detach().numpy()).all() for each in after.parameters())
        assert not torch.equal(before.head.weight, after.head.weight)
