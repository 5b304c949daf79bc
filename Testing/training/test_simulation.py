import json
import subprocess
import sys

import numpy as np
import pytest
import torch

import cochlearct
from cochlearct.anatomy.meshes import label_map
from cochlearct.geometry import affine, transform
from cochlearct.resampling import sample, tensor
from cochlearct.similarity import mssim
from cochlearct.volume import Grid
from cochlearct.writing import write_volume
from training.randomness import Warp
from training.simulation import ears
from training.simulation.arrays import ARRAYS
from training.simulation.cases import simulate
from training.simulation.insertion import insert
from training.simulation.real_scans import implant_scan

DESIGNS = {design.name: design for design in ARRAYS}


@pytest.fixture(scope="module")
def ear(workspace):
    data, rng = workspace.data, np.random.default_rng(0)
    host = next(host for host in data.hosts if host.head.is_whole and host.side == "left")
    warp = Warp.random(
        rng, Grid.around(np.zeros(3), (80, 80, 80), 0.3), affine(offset=host.head.cochlea("left")), {14: 0.3}
    )
    return ears.seat(rng, ears.own_ear(data, host, warp), data.labyrinths[0])


def scalae(ear, points):
    labels = label_map(ear.cochlea, Grid.around(ear.cochlea.centre, (200, 200, 200), 0.15))
    i, j, k = np.rint(labels.grid.index(points)).astype(int).clip(0, 199).T
    return labels.array[k, j, i]


def angles_deg(ear, points):
    x, y, _ = transform(np.linalg.inv(ear.cochlea.frame), points[::-1]).T
    return np.degrees(np.unwrap(np.arctan2(y, x)))[::-1]


def test_a_seated_labyrinth_is_refilled_and_its_scalae_lie_in_its_lumen(ear):
    middle = tensor(ear.cochlea.tubes[0][4:60].mean(1))
    assert (sample(ear.distance, ear.grid, middle) < 0).float().mean() > 0.85
    assert -150 < sample(ear.hu, ear.grid, middle).median() < 500
    assert np.linalg.det(ear.cochlea.frame) == pytest.approx(-1)


@pytest.mark.parametrize("design", ARRAYS, ids=DESIGNS)
def test_a_full_insertion_lies_in_the_scala_tympani_at_its_pitch(ear, rng, design):
    contacts = insert(rng, ear, design, "full").contacts
    assert len(contacts) == design.contacts
    assert (scalae(ear, contacts) == 1).mean() > 0.8
    assert np.linalg.norm(np.diff(contacts, axis=0), axis=1).sum() == pytest.approx(design.active_mm, rel=0.1)


def test_pre_curved_arrays_lie_nearer_the_modiolus_than_straight_ones(ear, rng):
    def radius_at_180(name):
        contacts = insert(rng, ear, DESIGNS[name], "full").contacts
        radii = np.linalg.norm(transform(np.linalg.inv(ear.cochlea.frame), contacts)[:, :2], axis=1)
        return np.interp(180, angles_deg(ear, contacts)[::-1], radii[::-1])

    curved, straight = (np.mean([radius_at_180(name) for _ in range(8)]) for name in ("Slim Modiolar", "Slim Straight"))
    assert curved < straight - 0.4


def test_each_faulty_insertion_is_what_its_name_says(ear, rng):
    folded, crossed, upper, partial, lost = (
        insert(rng, ear, DESIGNS["Slim Straight"], outcome).contacts
        for outcome in ("fold_over", "translocation", "scala_vestibuli", "partial", "middle_ear")
    )
    assert angles_deg(ear, folded).max() - angles_deg(ear, folded)[0] > 15
    assert (scalae(ear, crossed)[0], scalae(ear, crossed)[-4]) == (2, 1)
    assert (scalae(ear, upper) == 2).mean() > 0.8
    assert (scalae(ear, partial)[0], scalae(ear, partial)[-1]) == (1, 0)
    assert not scalae(ear, lost).any()


def test_a_case_depends_on_its_seed_alone_and_its_metal_lies_at_its_contacts(workspace):
    first, second = (simulate(np.random.default_rng(4), workspace.data, kind="cone_beam") for _ in range(2))
    assert np.array_equal(first.post.array, second.post.array)
    added = tensor(first.post.array - first.pre.array)
    assert sample(added, first.post.grid, tensor(first.insertion.contacts)).median() > 800
    assert first.post.array.max() <= first.scanner.ceiling_hu


@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA card")
def test_cuda_simulates_the_same_case(workspace):
    cases = [simulate(np.random.default_rng(4), workspace.data, device=torch.device(name)) for name in ("cpu", "cuda")]
    assert np.abs(cases[0].post.array - cases[1].post.array).mean() < 5


def test_the_command_restores_an_unseen_real_head_with_a_simulated_implant(workspace, scans, rng, tmp_path):
    data = workspace.split("check")
    host = next(host for host in data.hosts if host.side == "left")
    post, pre, _ = implant_scan(rng, data, host, cochlearct.read(scans / f"check/{host.head.name}.nrrd"))
    write_volume(post, tmp_path / "post.nrrd")
    subprocess.run([sys.executable, "-m", "cochlearct", "restore", tmp_path / "post.nrrd", "-o", tmp_path], check=True)
    found = json.loads((tmp_path / "result.json").read_text())["ears"]
    assert (found["left"]["implanted"], found["right"]["implanted"]) == (True, False)
    restored = cochlearct.restore(post).ears["left"].pre_ct
    before, after = (mssim(pre, image, host.head.cochlea("left")).cochlea for image in (post, restored))
    assert 1 - after < (1 - before) / 2


def test_training_and_simulating_need_neither_simpleitk_nor_vtk():
    code = "import sys, training.workspace; assert not {'SimpleITK', 'vtkmodules', 'pydicom'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
