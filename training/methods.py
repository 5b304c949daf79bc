"""Each kind of recipe, from its data to its model file."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import nn

from cochlearct.electrodes.finding.pipeline import FINDER
from cochlearct.errors import Refusal
from cochlearct.locating.pipeline import LOCATOR, PAPER_LOCATOR, SLICE_LOCATOR
from cochlearct.networks.model_file import ModelKind, save_model
from cochlearct.restoring.pipeline import PAPER_RESTORER, RESTORER
from training import processes, schema
from training.contacts.pool import Pool
from training.contacts.train import train_reader, train_tracer
from training.job import Job
from training.locator.close_up import CloseUpSamples
from training.locator.survey import SurveySamples
from training.locator.train import train_pass
from training.mixing import Mix
from training.papers import headlocnet
from training.papers.cgan import train_cgan
from training.papers.volumes import HeadVolumes
from training.randomness import Rng
from training.recipe import Recipe, check
from training.restorer import pool
from training.restorer.train import train_detector, train_generator
from training.scores import locator_scores, restorer_scores
from training.workspace import Workspace

Scores = dict[str, Any]


class Trained(NamedTuple):
    networks: dict[str, nn.Module]
    score: Callable[[Path], Scores]
    """Gives the validation figures of the saved model."""


def _lean_locator(job: Job) -> Trained:
    scans, device = job.scans(), job.workspace.device
    spacing_mm = {name: network["spacing_mm"] for name, network in job.architecture.items()}
    survey: Any = job.kept("survey")
    if survey is None:
        wide = scans.map(lambda data: SurveySamples(data.heads, spacing_mm["survey"]).batch)
        survey = train_pass(job.settings("survey"), wide, job.checkpoint("survey"), device)
    close_up = job.kept("close_up")
    if close_up is None:
        pairs = job.workspace.pool(**job.recipe["pool"]) if job.real_share < 1 else []
        close = scans.map(lambda data: CloseUpSamples(data, pairs, survey, spacing_mm["close_up"]).batch)
        close_up = train_pass(job.settings("close_up"), close, job.checkpoint("close_up"), device)
    return Trained({"survey": survey, "close_up": close_up}, _scored(job, "heads", locator_scores))


def _lean_restorer(job: Job) -> Trained:
    pairs, trainers = job.pairs(), {"detector": train_detector, "generator": train_generator}
    networks = {
        name: job.kept(name) or train(job.settings(name), pairs, job.checkpoint(name), job.workspace.device)
        for name, train in trainers.items()
    }
    return Trained(networks, _scored(job, "pairs", restorer_scores))


def _volumes(job: Job) -> Mix[HeadVolumes]:
    network, mirror = job.architecture["locator"], job.recipe["locator"]["mirror"]
    spacing_mm, size = network["spacing_mm"], network["size"]
    return job.scans().map(lambda data: HeadVolumes(data.heads, spacing_mm, size * spacing_mm, mirror=mirror))


def _heat_maps(job: Job) -> Trained:
    source, network, settings = _volumes(job).pick, job.architecture["locator"], job.settings("locator")
    if settings["shape_constraint"]:
        pairs = headlocnet.training_pairs(np.random.default_rng(settings["seed"]), source, network["landmarks"][0])
        network["pair_model"] = headlocnet.fit_pair_model(pairs)
    locator = headlocnet.train_heat_maps(settings, source, job.checkpoint("locator"), job.workspace.device)
    return Trained({"locator": locator}, _scored(job, "heads", locator_scores))


def _slices(job: Job) -> Trained:
    settings, source = job.settings("locator"), _volumes(job).pick
    locator = headlocnet.train_slices(settings, source, job.checkpoint("locator"), job.workspace.device)
    return Trained({"locator": locator}, _scored(job, "heads", locator_scores))


def _cgan(job: Job) -> Trained:
    settings, simulated = job.settings("generator"), job.recipe["pool"]
    pairs = job.pairs().map(pool.centred_implants)

    def draw(rng: Rng) -> pool.Pair:
        source = pairs.pick(rng)
        return source[rng.integers(len(source))]

    validation, count = [], settings["validation_pairs"]
    if count and (job.real_share == 1 or _has_own_validation(job, "pairs")):
        validation = job.workspace.own("validation").pairs[:count]
    elif count:
        size = simulated.get("size") or pool.SIZE
        validation = job.workspace.pool(count=count, seed=simulated["seed"], size=size, split="validation")
    generator, scores = train_cgan(settings, draw, validation, job.checkpoint("generator"), job.workspace.device)
    return Trained({"generator": generator}, lambda _file: scores)


def _contacts(job: Job) -> Trained:
    workspace, settings = job.workspace, job.recipe["pool"]
    implants = Pool(workspace.folder / f"implants-{settings['seed']}", **settings)
    implants.fill(workspace.data, workspace.device, processes.rank(), processes.count())
    processes.wait_for_all()
    networks = {
        name: train(job.settings(name), implants, job.checkpoint(name), workspace.device)
        for name, train in {"tracer": train_tracer, "reader": train_reader}.items()
    }
    return Trained(networks, lambda _file: {})


def _has_own_validation(job: Job, kind: str) -> bool:
    return job.real_share > 0 and bool(job.workspace.own("validation").files(kind))


def _scored(job: Job, kind: str, score: Callable[[Any, Path], Scores]) -> Callable[[Path], Scores]:
    """On the clinic's own validation subjects if it has any, and otherwise on the public ones if those were used."""
    if _has_own_validation(job, kind):
        return partial(score, job.workspace.own("validation"))
    if job.real_share < 1 and (public := job.workspace.split("validation")).hosts:
        return partial(score, public)
    return lambda _file: {}


class Method(NamedTuple):
    kind: ModelKind
    schema: type[schema.Recipe]
    train: Callable[[Job], Trained]


METHODS = {
    (LOCATOR.name, "lean"): Method(LOCATOR, schema.LeanLocator, _lean_locator),
    (LOCATOR.name, "heat maps"): Method(PAPER_LOCATOR, schema.HeatMapLocator, _heat_maps),
    (LOCATOR.name, "slices"): Method(SLICE_LOCATOR, schema.SliceLocator, _slices),
    (RESTORER.name, "lean"): Method(RESTORER, schema.LeanRestorer, _lean_restorer),
    (RESTORER.name, "cgan"): Method(PAPER_RESTORER, schema.CganRestorer, _cgan),
    (FINDER.name, "lean"): Method(FINDER, schema.Contacts, _contacts),
}


def method_of(recipe: Recipe) -> Method:
    """Refuses a recipe that is not in order."""
    method = METHODS.get((str(recipe.get("kind")), str(recipe.get("method", "lean"))))
    if method is None:
        known = ", ".join(f"{kind} with {name!r}" for kind, name in METHODS)
        raise Refusal(f"The recipe's kind and method are not known; choose from {known}.")
    check(recipe, method.schema)
    return method


def train(workspace: Workspace, recipe: Recipe, output: Path) -> None:
    """Train every network of a recipe, score the model on the validation subjects, and write its file."""
    method = method_of(recipe)
    job = Job(workspace, recipe, method.kind)
    if job.start_file and job.start_file.resolve() == output.resolve():
        raise Refusal("The output is the model that the recipe starts from; write it to another file.")
    job.claim_checkpoints()
    networks, score = method.train(job)
    if processes.rank() == 0:
        save_model(output, method.kind, networks, job.description())
        if scores := score(output):
            save_model(output, method.kind, networks, job.description() | {"scores": {"validation": scores}})
