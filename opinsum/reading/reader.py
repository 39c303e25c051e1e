"""Sentences in; each clause's stance, target, opinion words and vectors out."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from opinsum.fused import quantize
from opinsum.reading.network import TOPIC_SHARPNESS, ReaderNetwork, Scores, span_ends
from opinsum.reading.pieces import Pieces
from opinsum.text.clauses import Clauses

BUNDLED = Path(__file__).parents[1] / "models" / "reader"
_CHUNK = {"cpu": 4096, "cuda": 262_144}  # tokens at a time; on a CPU their gates then stay in the cache
_LEAST_OPINION = 0.35  # a clause that is less likely than this to hold an opinion is not searched for spans
_LONGEST_SPAN = 6


@dataclass(frozen=True, eq=False)
class Reading:
    """What the network made of C clauses and N tokens. A span is a first token and an end, equal if there is none."""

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

    `word_votes` weigh the columns of `word_features`.
    """

    def __init__(
        self,
        network: ReaderNetwork,
        pieces: Pieces,
        topics: Sequence[str],
        english: Sequence[str],
        word_votes: np.ndarray,
    ) -> None:
        self.network, self.pieces, self.topics, self.english = network.eval(), pieces, list(topics), frozenset(english)
        self.word_votes = word_votes

    @classmethod
    def load(cls, folder: Path = BUNDLED, device: torch.device | str = "cpu") -> "Reader":
        lists = json.loads((folder / "reader.json").read_bytes())
        with torch.random.fork_rng(devices=[]):
            network = ReaderNetwork(len(lists["pieces"]), len(lists["topics"]))
        weights = safetensors.torch.load_file(folder / "reader.safetensors")
        word_votes = weights.pop("word_votes").float().numpy()
        network.load_state_dict(weights)
        return cls(network.to(device), Pieces(lists["pieces"]), lists["topics"], lists["english"], word_votes)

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
        vectors = torch.as_tensor(word_vectors, device=device)
        cuts = np.flatnonzero(np.diff(starts[:-1] // _CHUNK[device.type])) + 1
        parts = []
        for sentences in np.split(np.arange(len(clauses.sizes)), cuts):
            chunk = clauses.select(sentences)
            scores = self.network(vectors.index_select(0, torch.as_tensor(chunk.tokens, device=device)), chunk)
            parts.append(_decide(scores, chunk, starts[sentences[0]] if len(sentences) else 0))
        return Reading(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(Reading)))


def bundled_reader(device: torch.device | str = "cpu") -> Reader:
    """Loaded once for each device. On a CPU its LSTM runs in int8."""
    return _bundled_reader(str(device))


@cache
def _bundled_reader(device: str) -> Reader:
    reader = Reader.load(BUNDLED, device)
    if device == "cpu":
        reader.network.lstm = quantize(reader.network.lstm)
    return reader


def _decide(scores: Scores, clauses: Clauses, first_token: int) -> Reading:
    none, praise, blame = scores.stance.softmax(1).T.cpu().numpy()
    chosen = np.flatnonzero(1 - none >= _LEAST_OPINION)
    places, logits = span_ends(scores, clauses, chosen)
    last = places.gather(1, logits.argmax(1)).cpu().numpy()
    # A span runs back from its last token, within the sentence, for as long as the tokens join.
    breaks = (scores.joins <= 0).cpu().numpy()
    breaks[clauses.sentence_starts[1:] - 1] = True
    tokens = np.arange(len(breaks))[:, None]
    first = np.maximum.accumulate(tokens * np.roll(breaks, 1, axis=0))[last, [0, 1]].clip(last + 1 - _LONGEST_SPAN)
    spans = np.zeros((2, len(clauses), 2), np.int64)
    spans[:, chosen] = np.stack([np.where(last < 0, 0, first), last + 1], 2).swapaxes(0, 1) + first_token
    kept = scores.verdict.sigmoid(), scores.argues, scores.vote, scores.topic, scores.meaning, scores.tags.argmax(1)
    verdict, argues, vote, topic, meaning, tags = (part.cpu().numpy() for part in kept)
    return Reading(praise, blame, verdict, argues, vote, topic, meaning, spans[0], spans[1], tags)
