"""Sentences in; each clause's stance, target, opinion words and vectors out."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from opinsum.ops.modes import on_cpu_kernels
from opinsum.reading.network import TOPIC_SHARPNESS, Heads, ReaderNetwork, Scores, span_ends
from opinsum.reading.pieces import Pieces
from opinsum.text.clauses import Clauses

BUNDLED = Path(__file__).parents[1] / "models" / "reader"
_CHUNK = {"cpu": 65_536, "cuda": 262_144}  # tokens at a time
_LEAST_OPINION = 0.35  # a clause that is less likely than this to hold an opinion is not searched for spans
_LONGEST_SPAN = 6


@dataclass(frozen=True, eq=False)
class Reading:
    """What the network made of C clauses and N tokens. A span is a first token and an end, both 0 if there is none."""

    praise: np.ndarray  # [C]: the chance that the clause praises
    blame: np.ndarray
    verdict: np.ndarray  # [C]: the chance that it judges the whole subject, and gives no reason
    argues: np.ndarray  # [C]: the log-odds that it is part of an argument, and not of a review
    vote: np.ndarray  # [C,2]: see `review_scores`
    topic: np.ndarray  # [C,TOPIC_SIZE]
    meaning: np.ndarray  # [C,SIZE]
    target: np.ndarray  # [C,2]
    words: np.ndarray  # [C,2]
    tags: np.ndarray  # [N]

    def part(self, clauses: slice, tokens: slice) -> "Reading":
        own = {name: values[tokens if name == "tags" else clauses] for name, values in vars(self).items()}
        return Reading(**own | {span: (own[span] - tokens.start).clip(0) for span in ("target", "words")})


class Reader:
    """`topics` name the network's kinds of opinion, such as "price"; `english` are common words.

    `word_votes` weigh the columns of `word_features`. With `int8`, a CPU multiplies in that; a GPU never does.
    """

    def __init__(
        self,
        network: ReaderNetwork,
        pieces: Pieces,
        topics: Sequence[str],
        english: Sequence[str],
        word_votes: np.ndarray,
        int8: bool = False,
    ) -> None:
        self.network, self.pieces, self.topics, self.english = network.eval(), pieces, list(topics), frozenset(english)
        self.word_votes, self.int8 = word_votes, int8

    @classmethod
    def load(cls, folder: Path = BUNDLED, device: torch.device | str = "cpu", int8: bool = False) -> "Reader":
        lists = json.loads((folder / "reader.json").read_bytes())
        with torch.random.fork_rng(devices=[]):
            network = ReaderNetwork(len(lists["pieces"]), len(lists["topics"]))
        weights = safetensors.torch.load_file(folder / "reader.safetensors")
        word_votes = weights.pop("word_votes").float().numpy()
        network.load_state_dict(weights)
        return cls(network.to(device), Pieces(lists["pieces"]), lists["topics"], lists["english"], word_votes, int8)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        weights = {name: weight.half() for name, weight in self.network.state_dict().items()}
        weights["word_votes"] = torch.tensor(self.word_votes).half()
        (folder / "reader.safetensors").write_bytes(safetensors.torch.save(weights))
        lists = {"pieces": self.pieces.names, "topics": self.topics, "english": sorted(self.english)}
        (folder / "reader.json").write_text(json.dumps(lists, separators=(",", ":")), encoding="utf-8")

    def word_vectors(self, words: Sequence[str]) -> np.ndarray:
        return self.pieces.of(words) @ self.network.pieces.detach().cpu().numpy()

    def topic_shares(self, vectors: np.ndarray) -> np.ndarray:
        """The chance of each of `topics`, for some rows of `Reading.topic`."""
        weights = np.exp(vectors @ self._topic_axes)
        return weights / weights.sum(1, keepdims=True)

    @cached_property
    def _topic_axes(self) -> np.ndarray:
        return TOPIC_SHARPNESS * torch.nn.functional.normalize(self.network.topics.detach()).T.cpu().numpy()

    @torch.inference_mode()
    def read(self, clauses: Clauses, word_vectors: np.ndarray) -> Reading:
        device, starts = self.network.pieces.device, clauses.sentence_starts
        vectors = torch.as_tensor(word_vectors, dtype=torch.float32, device=device)
        cuts = np.flatnonzero(np.diff(starts[:-1] // _CHUNK[device.type])) + 1
        parts = []
        for sentences in np.split(np.arange(len(clauses.sizes)), cuts):
            chunk = clauses.select(sentences)
            scores = self.network.scores(*self._heads(chunk, vectors))
            parts.append(_decide(scores, chunk, starts[sentences[0]] if len(sentences) else 0))
        return Reading(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Reading)))

    def _heads(self, clauses: Clauses, vectors: Tensor) -> Heads:
        if not on_cpu_kernels(vectors):
            tokens = torch.as_tensor(clauses.tokens, device=vectors.device)
            return self.network.heads(vectors.index_select(0, tokens), clauses)
        is_used = np.bincount(clauses.tokens) > 0
        used, renumbered = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[clauses.tokens]
        text = map(torch.from_numpy, (renumbered, clauses.starts, clauses.first_clauses))
        return self._packed(vectors.index_select(0, torch.from_numpy(used)), *text)

    @cached_property
    def _packed(self) -> Callable[..., Heads]:
        return self.network.pack(self.int8)


def bundled_reader(device: torch.device | str = "cpu") -> Reader:
    """Loaded once for each device. On a CPU it runs in int8."""
    return _bundled_reader(str(device))


@cache
def _bundled_reader(device: str) -> Reader:
    return Reader.load(BUNDLED, device, int8=True)


def _decide(scores: Scores, clauses: Clauses, first_token: int) -> Reading:
    """`first_token` is where these clauses start in the whole text."""
    none, praise, blame = _array(scores.stance.T.softmax(0))
    opinions = np.flatnonzero(1 - none >= _LEAST_OPINION)
    target, words = spans = np.zeros((2, len(clauses), 2), np.int64)
    spans[:, opinions] = _spans(scores, clauses, opinions)
    spans[spans[..., 1] > 0] += first_token
    return Reading(
        praise=praise,
        blame=blame,
        verdict=_array(scores.verdict.sigmoid()),
        argues=_array(scores.argues),
        vote=_array(scores.vote),
        topic=_array(scores.topic),
        meaning=_array(scores.meaning),
        target=target,
        words=words,
        tags=_array(scores.tags.argmax(1)),
    )


def _spans(scores: Scores, clauses: Clauses, chosen: np.ndarray) -> np.ndarray:
    """[2,K,2]: the targets of some clauses, and their opinion words."""
    places, logits = span_ends(scores, clauses, chosen)
    last_tokens = _array(places.gather(1, logits.argmax(1)))
    joins = _array(scores.joins > 0)
    return np.stack([_spans_ending_at(last_tokens[:, kind], joins[:, kind], clauses) for kind in (0, 1)])


def _spans_ending_at(last: np.ndarray, joins_next: np.ndarray, clauses: Clauses) -> np.ndarray:
    """A span runs back from its last token, within the sentence, while the tokens join. -1 gives an empty span."""
    begins = ~np.roll(joins_next, 1)
    begins[clauses.sentence_starts[:-1][clauses.sizes > 0]] = True
    latest_beginning = np.maximum.accumulate(np.arange(len(begins)) * begins)
    first = np.maximum(latest_beginning[last], last + 1 - _LONGEST_SPAN)
    return np.stack([np.where(last < 0, 0, first), last + 1], 1)


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.cpu().numpy()
