"""From clusters to a trained Summarizer."""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
import torch.distributed as dist

from opinsum.corpus import Cluster, read_clusters
from opinsum.distributed import process_group, rank, world_size
from opinsum.errors import OpinsumError
from opinsum.fused import Seq2Seq
from opinsum.summarizer import Settings, Summarizer
from opinsum.summarizer.devices import resolve_device
from opinsum.training.loop import Progress, Trainer, seed_device
from opinsum.training.material import Material, prepare
from opinsum.training.recipe import Recipe, make_recipe
from opinsum.training.stage import SUMMARIES, Stage
from opinsum.training.vectors import read_vectors, set_embedding
from opinsum.training.workspace import Checkpoint, Workspace


def train(
    clusters: Any,
    dev: Any = None,
    preset: str = "default",
    *,
    output: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    start: Summarizer | None = None,
    vectors: str | os.PathLike[str] | None = None,
    seed: int = 0,
    device: str = "auto",
    progress: Progress = lambda **_: None,
    **settings: object,
) -> Summarizer:
    """Fit a model to `clusters`, stopping by `dev`. Both are anything that `read_clusters` takes.

    output: the folder to save to. With one, the run keeps a checkpoint, and the same call resumes it.
    overwrite: replace a model at `output`, or an unfinished run there that has other data or settings.
    start: a model to go on from, which is left as it is.
    vectors: a word2vec, GloVe or .npz file, or a spaCy model's folder, to start the embeddings from.
    progress: called with the keywords `description`, `completed` and `total`.
    settings: changes to the preset, such as `epochs=3`.
    """
    recipe = make_recipe(preset, settings, start)
    if not 0 <= seed < 2**63:
        raise OpinsumError(f"the seed must be from 0 to 2**63 - 1, not {seed}")
    if vectors is not None and start is not None:
        raise OpinsumError("start from a model or from word vectors, not both")
    if vectors is not None and not Path(vectors).exists():
        raise OpinsumError(f"{vectors}: no such file or folder")
    clusters, dev = _read(clusters), None if dev is None else _read(dev)

    with process_group(device) as own_device:
        place = resolve_device(own_device)
        workspace = None
        if output is not None and rank() == 0:
            identity = _identity(clusters, dev, recipe, start, vectors, seed)
            workspace = Workspace(Path(output), identity, overwrite)
        states = [workspace.resume() if workspace else Checkpoint()]
        if world_size() > 1:
            dist.broadcast_object_list(states)  # the other machines need not see the folder

        material = prepare(clusters, dev, recipe, start.preprocessor if start else None, seed, place)
        with torch.random.fork_rng([place] if place.type == "cuda" else []), torch.enable_grad():
            seed_device(torch.device("cpu"), seed)
            model = _first_model(recipe, material, start, vectors).to(place)
            summarizer = _run_stages(model, recipe, material, seed, states[0], workspace, progress)
        if workspace:
            workspace.finish(summarizer, states[0].checks)
    return summarizer


def _read(source: Any) -> list[Cluster]:
    already_read = isinstance(source, list) and source and all(isinstance(item, Cluster) for item in source)
    return source if already_read else read_clusters(source)


def _run_stages(
    model: Seq2Seq,
    recipe: Recipe,
    material: Material,
    seed: int,
    state: Checkpoint,
    workspace: Workspace | None,
    progress: Progress,
) -> Summarizer:
    names = list(material.targets)
    settings = Settings(
        architecture=recipe.architecture,
        units=recipe.units,
        rerank=recipe.rerank,
        beam_size=recipe.beam_size,
        edited=SUMMARIES in names,
    )
    summarizer = Summarizer(model, material.preprocessor, settings)
    for name in names[names.index(state.checks[-1].stage) if state.checks else 0 :]:
        stage = Stage(name, material.targets, recipe, seed, world_size())
        learner = _new_model(recipe, material, stage.dropout).to(material.pool.device)
        learner.load_state_dict(model.state_dict())
        by_bleu = name == SUMMARIES and recipe.stop_on == "bleu"
        dev_bleu = partial(_dev_bleu, summarizer, material) if by_bleu else None
        trainer = Trainer(stage, learner, model, material.pool, material.dev_batches[name], dev_bleu)
        trainer.run(state, workspace, progress)
    for weight in model.state_dict().values():
        weight.copy_(weight.half())  # as it is saved, so that the loaded model writes the same summaries
    return summarizer


def _new_model(recipe: Recipe, material: Material, dropout: float = 0.0) -> Seq2Seq:
    text = material.preprocessor
    return Seq2Seq(len(text.vocabulary), **recipe.architecture, dropout=dropout, feature_size=text.feature_size)


def _first_model(
    recipe: Recipe, material: Material, start: Summarizer | None, vectors: str | os.PathLike[str] | None
) -> Seq2Seq:
    model = _new_model(recipe, material)
    if start:
        weights = model.state_dict()
        for name, known in start.model.state_dict().items():
            weights[name][: len(known)] = known  # new words have the last ids, and keep their random rows
    if vectors is not None:
        ids, rows = read_vectors(Path(vectors), material.preprocessor.vocabulary.words)
        for embedding in dict.fromkeys([model.source_embedding, model.target_embedding]):
            set_embedding(embedding, ids, rows)
    return model


def _dev_bleu(summarizer: Summarizer, material: Material) -> float:
    from opinsum.evaluation import bleu

    pairs = [pair for pair in zip(summarizer.draft(material.dev), material.dev_references, strict=True) if pair[1]]
    return bleu([draft for draft, _ in pairs], [references for _, references in pairs])


def _identity(
    clusters: Sequence[Cluster],
    dev: Sequence[Cluster] | None,
    recipe: Recipe,
    start: Summarizer | None,
    vectors: str | os.PathLike[str] | None,
    seed: int,
) -> dict[str, object]:
    """All that decides the outcome of a run."""
    start_weights = start.model.state_dict().values() if start else ()
    return asdict(recipe) | {
        "training data": _digest(json.dumps(vars(cluster)).encode() for cluster in clusters),
        "development data": _digest(json.dumps(vars(cluster)).encode() for cluster in dev or ()),
        "starting model": _digest(weight.cpu().float().numpy().tobytes() for weight in start_weights),
        "vectors": vectors and Path(vectors).name,
        "seed": seed,
        "number of processes": world_size(),
    }


def _digest(pieces: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()
