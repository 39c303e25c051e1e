"""A `Seq2Seq` with copying, and the words that it knows."""

import json
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
import torch
from torch import Tensor

from opinsum.fused import Seq2Seq, quantize
from opinsum.reading import Reader, bundled_reader
from opinsum.reading.network import Tag
from opinsum.special_ids import END, FIRST_WORD
from opinsum.text.words import root
from opinsum.writing.from_points.sources import SEPARATOR, Source

BUNDLED = Path(__file__).parents[2] / "models" / "writer"
SLOTS = 40  # ids that stand for a source's first, second... word that the network does not know
RESERVED = ["<pad>", "<unknown>", "<start>", "<end>", SEPARATOR, "<title>", *(f"<slot {n}>" for n in range(SLOTS))]
_VECTOR_SIZE = 48  # the leading part of the reader's word vectors, by which an unknown word still means something
_FEATURES = _VECTOR_SIZE + len(Tag) + 7
_BATCH = 256


class Hypothesis(NamedTuple):
    words: list[str]
    log_probability: float


class Batch(NamedTuple):
    ids: Tensor
    lengths: Tensor
    features: Tensor
    slots: list[dict[str, int]]  # for each source, the id of each of its words that has one of its own


class PointNetwork:
    """`spare` has, for each setting of a source, the words that may be written without being in it.

    `pairs` are the runs of two words, such as "good value", in the names that it was taught.
    """

    def __init__(
        self,
        words: Sequence[str],
        spare: Mapping[str, Sequence[str]],
        pairs: Iterable[str],
        reader: Reader,
        dropout: float = 0,
    ) -> None:
        self.words, self.spare, self.pairs, self.reader = list(words), spare, frozenset(pairs), reader
        self.ids = {word: number for number, word in enumerate(self.words)}
        options = dict.fromkeys(["separate_units", "copy", "tied_output", "share_embeddings"], True)
        self.model = Seq2Seq(len(words), 80, 112, 64, feature_size=_FEATURES, dropout=dropout, **options)  # type: ignore[arg-type]
        self._spare_ids = {setting: [self.ids[word] for word in own] for setting, own in spare.items()}
        self._inflections: dict[str, list[int]] = {}
        for word in self.words[len(RESERVED) :]:
            self._inflections.setdefault(root(word), []).append(self.ids[word])

    @classmethod
    def load(cls, folder: Path, reader: Reader) -> "PointNetwork":
        stored = json.loads((folder / "writer.json").read_bytes())
        with torch.random.fork_rng(devices=[]):
            network = cls(stored["words"], stored["spare"], stored["pairs"], reader)
        network.model.load_state_dict(safetensors.torch.load_file(folder / "writer.safetensors"), strict=False)
        network.model.eval()
        return network

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        weights = {name: weight.detach().half() for name, weight in self.model.named_parameters()}
        (folder / "writer.safetensors").write_bytes(safetensors.torch.save(weights))
        lists = {"words": self.words, "spare": self.spare, "pairs": sorted(self.pairs)}
        (folder / "writer.json").write_text(json.dumps(lists), encoding="utf-8")

    def encode(self, sources: Sequence[Source], forgotten: frozenset[str] = frozenset()) -> Batch:
        """Training has some known words `forgotten`, so that the network learns to copy."""
        words = [word for source in sources for word in source.words]
        texts, tags, *flags = zip(*words, strict=True)
        distinct = {text: row for row, text in enumerate(dict.fromkeys(texts))}
        vectors = self.reader.word_vectors([text if text[0] != "<" else "" for text in distinct])[:, :_VECTOR_SIZE]
        lengths = np.array([len(source.words) for source in sources])
        shares = np.concatenate([source.shares for source in sources])
        measures = [*flags, 2 * shares, np.sqrt(shares), *np.repeat([s.facts for s in sources], lengths, 0).T]
        filled = np.arange(lengths.max()) < lengths[:, None]
        rows = np.zeros((len(words), _FEATURES), np.float32)
        rows[:, :_VECTOR_SIZE] = vectors[list(map(distinct.__getitem__, texts))]
        rows[np.arange(len(words)), _VECTOR_SIZE + np.array(tags)] = 1
        for column, values in enumerate(measures, _VECTOR_SIZE + len(Tag)):
            rows[:, column] = values

        flat, slots = [], []
        for source in sources:
            strange = dict.fromkeys(w.text for w in source.words if w.text not in self.ids or w.text in forgotten)
            slots.append({text: FIRST_WORD + slot % SLOTS for slot, text in enumerate(strange)})
            flat += [slots[-1].get(word.text) or self.ids[word.text] for word in source.words]
        ids, features = np.zeros(filled.shape, np.int64), np.zeros((*filled.shape, _FEATURES), np.float32)
        ids[filled], features[filled] = flat, rows
        return Batch(torch.from_numpy(ids), torch.from_numpy(lengths), torch.from_numpy(features), slots)

    def generate(self, sources: Sequence[Source], beam_size: int, max_length: int) -> list[list[Hypothesis]]:
        """For each source its hypotheses, the likeliest first. They hold forms of its words, and spare ones."""
        found: list[list[Hypothesis]] = []
        device = self.model.output_bias.device
        for start in range(0, len(sources), _BATCH):
            own = sources[start : start + _BATCH]
            batch, bonus = self.encode(own), np.full((len(own), len(self.words)), -np.inf, np.float32)
            for row, (source, slots) in enumerate(zip(own, batch.slots, strict=True)):
                bonus[row, [END, *slots.values(), *self._allowed(source)]] = 0
            ids, lengths, features, bonuses = (part.to(device) for part in (*batch[:3], torch.from_numpy(bonus)))
            best = self.model.generate(
                ids, lengths, beam_size, 1, max_length, source_features=features, word_bonus=bonuses, no_repeat_ngram=3
            )
            for slots, *beams in zip(
                batch.slots, best.tokens.tolist(), best.lengths.tolist(), best.scores.tolist(), strict=True
            ):
                copied = {slot: text for text, slot in slots.items()}
                found.append(
                    [
                        Hypothesis([copied.get(token) or self.words[token] for token in tokens[:length]], score)
                        for tokens, length, score in zip(*beams, strict=True)
                        if score > -np.inf
                    ]
                )
        return found

    def _allowed(self, source: Source) -> list[int]:
        allowed = [token for setting in source.settings for token in self._spare_ids.get(setting, ())]
        roots = {root(word.text) for word in source.words if word.text[0] != "<" or source.settings == ("sentence",)}
        return allowed + [token for own in roots for token in self._inflections.get(own, ())]


@cache
def bundled_network(device: torch.device) -> PointNetwork:
    network = PointNetwork.load(BUNDLED, bundled_reader(device))
    network.model = quantize(network.model) if device.type == "cpu" else network.model.to(device)
    return network
