"""A corpus to the arrays that a model reads, by the same code in training and in summarising."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from opinsum.importance import fit_ranker, unit_features
from opinsum.linguistics import Knowledge
from opinsum.linguistics.inputs import lookup_sizes, token_features, word_tags
from opinsum.text import Background, Sentences, TokenizedCorpus, Vocabulary
from opinsum.text.arrays import look_up, offsets, rank_in_group, with_values
from opinsum.text.sentiment import polarity
from opinsum.text.subject_rules import SubjectRules
from opinsum.text.tokenized import overlap
from opinsum.text.vocabulary import MERGED, Encoding

LONGEST_UNIT, LONGEST_TARGET = 60, 80
TOKEN_FEATURES, CONTROLS = 8, 5
LENGTH_BLUR = 6  # tokens
_NEUTRAL_MOOD = 0.05  # at which summaries are as often good as bad
_MOOD_SCALE = 0.15


@dataclass(frozen=True)
class Examples:
    """Units and targets, each laid end to end. `controls` describe each target; see `controls`."""

    ids: np.ndarray
    features: np.ndarray
    unit_starts: np.ndarray
    cluster_starts: np.ndarray
    importance: np.ndarray
    target_ids: np.ndarray
    target_starts: np.ndarray
    target_cluster: np.ndarray
    controls: np.ndarray
    encoding: Encoding


@dataclass(frozen=True, eq=False)
class Preprocessor:
    """All that is learned from the training text besides the network."""

    vocabulary: Vocabulary
    background: Background
    ranker: np.ndarray
    knowledge: Knowledge = field(default_factory=Knowledge)
    tags: np.ndarray | None = None  # of each word, for an output layer that knows them

    @classmethod
    def fit(
        cls,
        corpus: TokenizedCorpus,
        dev: TokenizedCorpus | None = None,
        vocab_size: int = 9_000,
        plain: bool = False,
        base: "Preprocessor | None" = None,
        device: str = "auto",
        knowledge: Knowledge | None = None,
        rules: SubjectRules | None = None,
        added_measures: bool = True,
    ) -> "Preprocessor":
        """`plain` is the paper's input, without placeholders or features. A `base` keeps its ids and its rules."""
        if base:
            vocabulary = base.vocabulary.extend(corpus, len(base.vocabulary) + vocab_size)
        else:
            vocabulary = Vocabulary.build(corpus, vocab_size, not plain, rules)
        vocabulary.rules = vocabulary.rules.fitted_to(corpus.units)
        background = Background.of(corpus)
        knowledge, tags = knowledge or Knowledge(), None
        if base and base.tags is not None:
            tags = np.pad(base.tags, ((0, len(vocabulary) - len(base.tags)), (0, 0)))
        elif knowledge.in_output:
            tags = word_tags(knowledge, vocabulary.encode(corpus))
        ranker = fit_ranker(corpus, dev, background, "cpu" if device == "cpu" else "auto", knowledge, added_measures)
        return cls(vocabulary, background, ranker, knowledge, tags)

    @property
    def plain(self) -> bool:
        return not self.vocabulary.placeholders

    @property
    def feature_size(self) -> int:
        linguistic = len(lookup_sizes(self.knowledge)) + 1 if self.knowledge.in_input else 0
        return linguistic + (0 if self.plain else TOKEN_FEATURES + CONTROLS)

    @property
    def model_arguments(self) -> dict[str, Any]:
        """Those of Seq2Seq's arguments that the text decides."""
        return {
            "vocab_size": len(self.vocabulary),
            "feature_size": self.feature_size,
            "lookup_sizes": lookup_sizes(self.knowledge),
            "word_tags": None if self.tags is None else torch.tensor(self.tags),
        }

    def examples(self, corpus: TokenizedCorpus) -> Examples:
        encoding = self.vocabulary.encode(corpus)
        units, references = corpus.units, corpus.references
        importance = (unit_features(corpus, self.background, self.knowledge) @ self.ranker).astype(np.float32)
        read = _kept_tokens(units, encoding.unit_ids != MERGED, LONGEST_UNIT)
        usable = corpus.sizes[references.cluster] > 0
        written = _kept_tokens(
            references, (encoding.reference_ids != MERGED) & usable[references.sentence], LONGEST_TARGET
        )
        if not self.plain:
            features, described = self._token_features(corpus, read, importance), _describe(corpus, written)
        else:
            features, described = np.zeros((len(read), 0), np.float16), np.zeros((len(references), 0), np.float32)
        if self.knowledge.in_input:
            features = np.hstack([token_features(self.knowledge, corpus, self.background)[read], features])
        return Examples(
            ids=encoding.unit_ids[read],
            features=features,
            unit_starts=offsets(_lengths(units, read)),
            cluster_starts=corpus.starts,
            importance=importance,
            target_ids=encoding.reference_ids[written],
            target_starts=offsets(_lengths(references, written)[usable]),
            target_cluster=references.cluster[usable],
            controls=described[usable],
            encoding=encoding,
        )

    def _token_features(self, corpus: TokenizedCorpus, tokens: np.ndarray, importance: np.ndarray) -> np.ndarray:
        """What the whole cluster says of each token's word and unit, since the model reads only a few units."""
        units, shares = corpus.units, corpus.shares
        lift = np.log(shares.data / self.background.rates_of(units.lexicon)[shares.indices])
        of_word = [2 * np.sqrt(shares.data), 4 * shares.data, np.log(corpus.counts.data) / 2, lift / 4]
        of_unit = [
            2 * importance.clip(0, 1) - 1,
            corpus.polarity,
            2 * corpus.mood[units.cluster],
            np.log(corpus.sizes[units.cluster].clip(max=400) / 50) / 2,
        ]
        sentence = units.sentence[tokens]
        content = np.flatnonzero(units.lexicon.is_content[units.words[tokens]])
        places = with_values(shares, np.arange(1, shares.nnz + 1, dtype=np.int32))
        place = np.zeros(len(tokens), np.int32)  # 0 for a function word, whose features are zeros
        place[content] = look_up(places, units.cluster[sentence[content]], units.stems[tokens[content]])
        word_table = np.pad(np.stack(of_word, 1).astype(np.float16), ((1, 0), (0, 0)))
        return np.hstack([word_table.take(place, 0), np.stack(of_unit, 1).astype(np.float16).take(sentence, 0)])


def controls(
    edited: bool,
    sentiment: np.ndarray,
    coverage: np.ndarray | float,
    support: np.ndarray | float,
    length: np.ndarray | int,
) -> np.ndarray:
    """A description of the sentence to write. In training it is true of the target; in summarising it is a request.

    `coverage` is the consensus in its words, against the cluster's ten most used; `support` the share of its content
    words that the cluster uses at all.
    """
    columns = np.broadcast_arrays(2.0 * edited - 1, sentiment, 4 * coverage - 1.5, 4 * support - 3, (length - 22) / 8)
    return np.stack(columns, 1).astype(np.float32)


def sentiment_for(mood: np.ndarray) -> np.ndarray:
    """The sentiment, from -1 to 1, to ask of a summary of reviews that have this mean sentiment."""
    return np.tanh((mood - _NEUTRAL_MOOD) / _MOOD_SCALE)


def _describe(corpus: TokenizedCorpus, written: np.ndarray) -> np.ndarray:
    references, shares = corpus.references, corpus.shares
    coverage = np.minimum(overlap(references, shares) / corpus.top_shares[references.cluster], 1.25)
    supported = overlap(references, with_values(shares, np.ones_like(shares.data)))
    support = supported / np.maximum(np.diff(references.bags.indptr), 1)
    # A model that is told a summary's exact length pads or breaks off its sentence to meet it.
    blur = np.random.default_rng(0).normal(0, LENGTH_BLUR * corpus.edited, len(references))
    return controls(corpus.edited, polarity(references), coverage, support, _lengths(references, written) + blur)


def _kept_tokens(sentences: Sentences, wanted: np.ndarray, longest: int) -> np.ndarray:
    """The positions of the first `longest` wanted tokens of each sentence."""
    tokens = np.flatnonzero(wanted)
    return tokens[rank_in_group(sentences.sentence[tokens]) < longest]


def _lengths(sentences: Sentences, tokens: np.ndarray) -> np.ndarray:
    return np.bincount(sentences.sentence[tokens], minlength=len(sentences))
