"""From clusters to a trained Summarizer."""

import logging
import math
import os
import time
import zlib
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from opinsum.corpus import Cluster, read_clusters
from opinsum.distributed import process_group, rank, training_device, world_size
from opinsum.errors import OpinsumError
from opinsum.exhaustion import memory_advice
from opinsum.fused import Seq2Seq
from opinsum.linguistics.knowledge import Knowledge, Location
from opinsum.special_ids import END
from opinsum.summarizer import Summarizer, ready_on
from opinsum.text.subject_rules import SubjectRules
from opinsum.training.cache import digest
from opinsum.training.fitted_settings import fitted_settings
from opinsum.training.history import seconds_before
from opinsum.training.loop import Progress, Trainer, seed_device
from opinsum.training.material import Material, prepare
from opinsum.training.naming import learn_names
from opinsum.training.recipe import Recipe, make_recipe, trains_point_writer
from opinsum.training.stage import SUMMARIES, Stage
from opinsum.training.vectors import read_vectors, set_embedding
from opinsum.training.workspace import Checkpoint, Workspace
from opinsum.writing.abstractive import Settings
from opinsum.writing.abstractive.folder import BUNDLED, read_rules
from opinsum.writing.from_points.network import PointNetwork

log = logging.getLogger(__name__)


def train(
    clusters: Any,
    dev: Any = None,
    preset: str = "default",
    *,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    start: Summarizer | None = None,
    rules: SubjectRules | Location = None,
    vectors: str | os.PathLike[str] | None = None,
    spacy: Location = None,
    inquirer: Location = None,
    mpqa: Location = None,
    wordnet: Location = None,
    cache: str | os.PathLike[str] | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = lambda **_: None,
    **settings: object,
) -> Summarizer:
    """Fit a model to `clusters`, stopping by `dev`. Both are anything that `read_clusters` takes.

    Reviews with summaries train an abstractive model. Reviews alone teach the point writer to name their points.

    output: the folder to save to. With one, the run keeps a checkpoint, and the same call resumes it.
    overwrite: replace a model at `output`, or an unfinished run there that has other data or settings.
    start: a model to go on from, which is left as it is.
    rules: what is particular to the subject; or the folder of a model that has them, or "bundled" for films.
    vectors: a word2vec, GloVe or .npz file, or a spaCy model's folder, to start the embeddings from.
    spacy, inquirer, mpqa, wordnet: a spaCy model's name or folder, and the lexicons; see docs/prior-knowledge.md.
    cache: a folder that keeps the features of the text for later runs.
    progress: called with the keywords `description`, `completed` and `total`.
    settings: changes to the preset, such as `epochs=3`, or `minutes=10` for a time limit.
    """
    began = time.monotonic()
    recipe = make_recipe(preset, settings, start)
    if not 0 <= seed < 2**63:
        raise OpinsumError(f"the seed must be from 0 to 2**63 - 1, not {seed}")
    if vectors is not None and start is not None:
        raise OpinsumError("start from a model or from word vectors, not both")
    if vectors is not None and not Path(vectors).exists():
        raise OpinsumError(f"{vectors}: no such file or folder")
    if preset == "paper" and vectors is None and start is None:
        log.warning("Going without pre-trained word vectors (--vectors PATH)")
    resources = {"spacy": spacy, "inquirer": inquirer, "mpqa": mpqa, "wordnet": wordnet}
    given = [*settings, *(name for name, value in {**resources, "rules": rules, "vectors": vectors}.items() if value)]
    rules, point_writer = _rules(rules, start), start.point_writer if start else None

    with ExitStack() as stack:
        stack.enter_context(memory_advice("lower batch_size or units, or train on fewer reviews"))
        place = training_device(stack.enter_context(process_group(device)))
        workspace = None
        if output is not None and rank() == 0:
            workspace = stack.enter_context(Workspace(Path(output), overwrite).claimed())

        knowledge = _knowledge(recipe, start, cache, **resources)
        clusters, dev = _read(clusters), None if dev is None else _read(dev)
        if all(cluster.is_document for cluster in clusters):
            recipe = make_recipe(preset, settings, start, documents=True)
        states = [Checkpoint()]
        if workspace:
            digests = {"linguistic resources": digest(knowledge.contents()), "rules": digest(asdict(rules))}
            states = [workspace.resume(_identity(clusters, dev, recipe, start, vectors, seed) | digests)]
        if trains_point_writer(recipe, given, clusters):
            deadline = began + 60 * recipe.minutes if recipe.minutes else math.inf
            point_writer, checks = learn_names(clusters, dev, point_writer, recipe.epochs, deadline, seed, progress)
            with torch.random.fork_rng([]):
                summarizer = _with_point_writer(start, point_writer, place)
            if workspace:
                workspace.finish(summarizer, checks, dict)
            return summarizer
        if world_size() > 1:
            dist.broadcast_object_list(states)  # the other machines need not see the folder

        base = start.preprocessor if start else None
        material = prepare(clusters, dev, recipe, base, seed, place, Path(cache) if cache else None, knowledge, rules)
        with torch.random.fork_rng([place] if place.type == "cuda" else []), torch.enable_grad():
            seed_device(torch.device("cpu"), seed)
            model = _first_model(recipe, material, start, vectors).to(place)
            seconds = _seconds_left(recipe.minutes, began)
            inherited = point_writer and ready_on(place, point_writer)
            summarizer = Summarizer(model, material.preprocessor, _settings(recipe, material), inherited)
            _run_stages(summarizer, recipe, material, seed, seconds, states[0], workspace, progress)
            return summarizer


def _with_point_writer(start: Summarizer | None, point_writer: PointNetwork | None, place: torch.device) -> Summarizer:
    """Beside the abstractive model of `start`, or the film model."""
    base = start or Summarizer.load(BUNDLED, "cpu")
    model = Seq2Seq(**base.preprocessor.model_arguments, **base.settings.architecture)
    model.load_state_dict({name: weight.half() for name, weight in base.model.state_dict().items()})  # as it is saved
    return Summarizer(
        model.eval().to(place), base.preprocessor, base.settings, point_writer and ready_on(place, point_writer)
    )


def _rules(given: SubjectRules | Location, start: Summarizer | None) -> SubjectRules:
    inherited = start.preprocessor.vocabulary.rules if start else None
    if given is None:
        return inherited or SubjectRules()
    rules = given if isinstance(given, SubjectRules) else read_rules(BUNDLED if given == "bundled" else Path(given))
    if inherited not in (None, rules):
        raise OpinsumError("the starting model fixes rules")
    return rules


def _seconds_left(minutes: float, began: float) -> float | None:
    if not minutes:
        return None
    left = 60 * minutes - (time.monotonic() - began)
    if left <= 0:
        log.warning("Preparing the data took all of the time allowed, so the model will learn next to nothing")
    return left


def _read(source: Any) -> list[Cluster]:
    already_read = isinstance(source, list) and source and all(isinstance(item, Cluster) for item in source)
    return source if already_read else read_clusters(source)


def _knowledge(recipe: Recipe, start: Summarizer | None, cache: Location, **resources: Location) -> Knowledge:
    if start is None:
        return Knowledge.read(
            **resources,
            cache=cache,
            in_ranker=recipe.linguistic_ranker,
            in_input=recipe.linguistic_input,
            in_output=recipe.output_layer != "softmax",
        )
    if given := [name for name, location in resources.items() if location]:
        raise OpinsumError(f"the starting model fixes {', '.join(given)}")
    return start.preprocessor.knowledge.cached_in(cache)


def _run_stages(
    summarizer: Summarizer,
    recipe: Recipe,
    material: Material,
    seed: int,
    seconds: float | None,
    state: Checkpoint,
    workspace: Workspace | None,
    progress: Progress,
) -> None:
    """Train its abstractive model, within `seconds` if given, and save into the workspace if there is one."""
    model, names = summarizer.model, list(material.targets)
    first = names.index(state.checks[-1].stage) if state.checks else 0
    stages = [Stage(name, material.targets, recipe, seed, world_size()) for name in names[first:]]
    for number, stage in enumerate(stages):
        name = stage.name
        share_of_time_left = stage.cost / sum(remaining.cost for remaining in stages[number:])
        allowed = None if seconds is None else share_of_time_left * (seconds - seconds_before(name, state.checks))
        learner = _new_model(recipe, material, stage.dropout).to(material.pool.device)
        learner.load_state_dict(model.state_dict())
        by_bleu = name == SUMMARIES and recipe.stop_on == "bleu"
        dev_bleu = partial(material.dev_bleu, summarizer) if by_bleu else None
        trainer = Trainer(stage, learner, model, material.pool, material.dev_batches[name], dev_bleu, allowed)
        trainer.run(state, workspace, progress)
    for weight in model.state_dict().values():
        weight.copy_(weight.half())  # as it is saved, so that the loaded model writes the same summaries
    if workspace:
        workspace.finish(summarizer, state.checks, trainer.tensors)


def _settings(recipe: Recipe, material: Material) -> Settings:
    *_, last_stage = material.targets
    return Settings(
        architecture=recipe.architecture,
        units=recipe.units * recipe.units_factor,
        edited=last_stage == SUMMARIES,
        beam_size=recipe.beam_size,
        no_repeat_ngram=recipe.no_repeat_ngram,
        rerank=recipe.rerank,
        whole_units=recipe.whole_units,
        keep_order=recipe.keep_order,
        **fitted_settings(material, last_stage),
    )


def _new_model(recipe: Recipe, material: Material, dropout: float = 0.0) -> Seq2Seq:
    return Seq2Seq(**material.preprocessor.model_arguments, **recipe.architecture, dropout=dropout)


def _first_model(
    recipe: Recipe, material: Material, start: Summarizer | None, vectors: str | os.PathLike[str] | None
) -> Seq2Seq:
    model = _new_model(recipe, material)
    known = None if vectors is None else read_vectors(Path(vectors), material.preprocessor.vocabulary.words)
    for embedding in dict.fromkeys([model.source_embedding, model.target_embedding]):
        torch.nn.init.normal_(embedding.weight, std=recipe.embed_scale)
        if known:
            set_embedding(embedding, *known)
    weights = model.state_dict()
    # The bias starts at each word's frequency. Otherwise the layers below it learn that first, and saturate.
    counts = material.pool.target_ids.cpu().bincount(minlength=model.vocab_size) + 1
    counts[END] += len(material.pool)
    weights["output_bias"].copy_((counts / counts.sum()).log())
    if start:
        for name, trained in start.model.state_dict().items():
            weights[name][: len(trained)] = trained  # new words have the last ids, and keep their fresh rows
    return model


def _identity(
    clusters: Sequence[Cluster],
    dev: Sequence[Cluster] | None,
    recipe: Recipe,
    start: Summarizer | None,
    vectors: str | os.PathLike[str] | None,
    seed: int,
) -> dict[str, object]:
    """All that decides the outcome of a run."""
    weights = start.model.state_dict().values() if start else ()
    return asdict(recipe) | {
        "training data": digest(clusters),
        "development data": digest(dev),
        "starting model": digest([zlib.crc32(weight.cpu().float().numpy().tobytes()) for weight in weights]),
        "vectors": vectors and Path(vectors).name,
        "seed": seed,
        "number of processes": world_size(),
    }
