"""Clusters, tokenised once."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

import numpy as np
from scipy.sparse import csr_array

from opinsum.corpus import Cluster
from opinsum.text.arrays import count_pairs, look_up, offsets, rank_in_group, rows_of, with_values
from opinsum.text.cleaning import clean, one_line, own_sentences
from opinsum.text.rendering import join_tokens
from opinsum.text.sentences import Lexicon, Sentences
from opinsum.text.sentiment import polarity
from opinsum.text.titles import infer_title, mask_title, short_title
from opinsum.text.words import TITLE_MARK, tokenize

SUMMARY_WORDS = 12  # the content words of a typical summary
TOP_WORDS = 10
_LINE_END = 0  # the form that separates sentences while they are being read


@dataclass(frozen=True, eq=False)
class TokenizedCorpus:
    """The units and references of some clusters."""

    units: Sentences
    references: Sentences
    titles: list[str]  # as a summary should write them; inferred where none was given
    edited: bool = True  # whether the references were written as summaries

    @classmethod
    def from_clusters(
        cls,
        clusters: Iterable[Cluster],
        *,
        whole_units: bool = False,
        keep_order: bool = False,
        already_split: Mapping[str, Sequence[str]] | None = None,
    ) -> "TokenizedCorpus":
        """Each sentence becomes a unit, unless `whole_units`.

        Unless `keep_order`, a cluster's units are put in alphabetical order, so that no result depends on their own.
        `already_split` has the `own_sentences` of some of the units, which spares finding them again.
        """
        known = already_split or {}

        def split(unit: str) -> Sequence[str]:
            sentences = known.get(unit) or own_sentences(unit)
            return [one_line(" ".join(sentences))] if whole_units else sentences

        numbers: defaultdict[str, int] = defaultdict(count(_LINE_END + 1).__next__, {"\n": _LINE_END})
        units, references = _Collector(numbers), _Collector(numbers)
        titles: list[str] = []
        for cluster in clusters:
            sentences = [(part, i) for i, unit in enumerate(cluster.units) for part in split(unit)]
            if not keep_order:
                sentences.sort()
            summaries = [(clean(text), i) for i, text in enumerate(cluster.references)]
            said, summed_up = _spaced_tokens(sentences), _spaced_tokens(summaries)
            title = cluster.title.strip() or join_tokens(infer_title(said).split())
            units.add(sentences, mask_title(said, title), len(titles))
            references.add(summaries, mask_title(summed_up, title), len(titles))
            titles.append(short_title(title))
        lexicon = Lexicon(list(numbers))
        return cls(units.finish(lexicon), references.finish(lexicon), titles)

    def __len__(self) -> int:
        return len(self.titles)

    def hold_out(self, mask: np.ndarray) -> "TokenizedCorpus":
        """The corpus in which the chosen units stand as references for the rest."""
        return TokenizedCorpus(self.units.select(~mask), self.units.select(mask), self.titles, edited=False)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.units.cluster, minlength=len(self))

    @cached_property
    def starts(self) -> np.ndarray:
        return offsets(self.sizes)

    def span(self, cluster: int) -> slice:
        """The units of a cluster."""
        return slice(self.starts[cluster], self.starts[cluster + 1])

    def pool(self, sentences: Sentences) -> csr_array:
        """Clusters by stems: how many of the sentences use each."""
        bags = sentences.bags
        return count_pairs(sentences.cluster[rows_of(bags)], bags.indices, (len(self), bags.shape[1]))

    @cached_property
    def counts(self) -> csr_array:
        return self.pool(self.units)

    @cached_property
    def shares(self) -> csr_array:
        """Clusters by stems: the share of units that use each, shrunk for small clusters."""
        return with_values(self.counts, (self.counts.data - 0.5) / (self.sizes[rows_of(self.counts)] + 8))

    @cached_property
    def top_shares(self) -> np.ndarray:
        """The sum of each cluster's largest shares: about the most consensus that a sentence can hold."""
        clusters, shares = rows_of(self.shares), self.shares.data
        top = np.lexsort((-shares, clusters))[rank_in_group(clusters) < TOP_WORDS]
        return np.maximum(np.bincount(clusters[top], shares[top], len(self)), 1e-9)

    @cached_property
    def centrality(self) -> np.ndarray:
        """In proportion to the F1 of content words that each unit can expect against a person's summary.

        The chance that a summary uses a stem is nearly in proportion to the share of units that do.
        """
        return overlap(self.units, self.shares) / (np.diff(self.units.bags.indptr) + SUMMARY_WORDS)

    @cached_property
    def polarity(self) -> np.ndarray:
        """Each unit's sentiment, from -1 to 1."""
        return polarity(self.units)

    @cached_property
    def mood(self) -> np.ndarray:
        """Each cluster's mean sentiment."""
        return np.bincount(self.units.cluster, self.polarity, len(self)) / np.maximum(self.sizes, 1)


def overlap(sentences: Sentences, weights: csr_array) -> np.ndarray:
    """The sum over each sentence's content stems of their weights (clusters by stems) in its cluster."""
    rows = rows_of(sentences.bags)
    return np.bincount(rows, look_up(weights, sentences.cluster[rows], sentences.bags.indices), len(sentences))


def _spaced_tokens(sentences: list[tuple[str, int]]) -> str:
    tokens = tokenize("".join([one_line(text) + "\n" for text, _ in sentences]))
    return " ".join(["", *tokens, ""])


@dataclass
class _Collector:
    numbers: defaultdict[str, int]
    forms: list[int] = field(default_factory=list)
    cluster: list[int] = field(default_factory=list)
    sentences: list[tuple[str, int]] = field(default_factory=list)

    def add(self, sentences: list[tuple[str, int]], spaced_tokens: str, cluster: int) -> None:
        self.forms += map(self.numbers.__getitem__, spaced_tokens.split(" ")[1:-1])
        self.cluster += [cluster] * len(sentences)
        self.sentences += sentences

    def finish(self, lexicon: Lexicon) -> Sentences:
        """The collected sentences, less those without a word."""
        forms = np.array(self.forms, dtype=np.int32)
        lengths = np.diff(np.flatnonzero(forms == _LINE_END), prepend=-1) - 1
        origin = np.array([origin for _, origin in self.sentences], dtype=np.int32)
        text = np.array([text for text, _ in self.sentences], dtype=object)
        cluster = np.array(self.cluster, dtype=np.int32)
        found = Sentences(lexicon, forms[forms != _LINE_END], lengths, cluster, origin, text)
        return found.select(found.count(lexicon.is_word[found.words] | found.among({TITLE_MARK})) > 0)
