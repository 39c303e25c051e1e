"""The search of Opinosis (Ganesan, Zhai and Han 2010): a path of words that many sentences share."""

import heapq
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

MAX_START = 15  # a path starts at a word whose mean position is at most this
MAX_GAP = 4  # a sentence supports a path when each next word comes within this many places
MIN_REDUNDANCY = 2  # sentences that must support a path
MAX_LENGTH = 30
MAX_LIVE_PATHS = 5000  # repetitive text has exponentially many paths
MAX_STITCHED = 3
DUPLICATE_OVERLAP = 0.5

_STARTS = ("JJ", "RB", "PRP", "NN", "DT")
_ENDS = {".", ",", "CC"}
_DANGLING = {"TO", "IN", "DT", "CC", "PRP$", "POS", "WDT", ",", "HYPH"}
_FINITE_VERBS = {"VBZ", "VBP", "VBD"}
_LINKING_VERBS = {"is", "are", "was", "were"}
_WELL_FORMED = re.compile(r"NN.* VB.* JJ|JJ.* TO.* VB|JJ.* NN|RB.* IN.* NN")


class Node(NamedTuple):
    """A lower-cased word and its Penn Treebank tag."""

    word: str
    tag: str


class Phrase(NamedTuple):
    """A candidate summary and the numbers of the sentences that support it."""

    nodes: tuple[Node, ...]
    score: float
    sentences: set[int]


class _Path(NamedTuple):
    nodes: tuple[Node, ...]
    ends: set[tuple[int, int]]  # (sentence, position) of the last word, wherever a sentence holds the whole path
    gain: float

    @property
    def sentences(self) -> set[int]:
        return {sentence for sentence, _ in self.ends}


class WordGraph:
    """A node for each tagged word, which knows where it occurs, and an edge wherever two are neighbours."""

    def __init__(self, sentences: Sequence[Sequence[Node]]) -> None:
        self._sentences = sentences
        self._edges = Counter(pair for sentence in sentences for pair in pairwise(sentence))
        self._places: dict[Node, set[tuple[int, int]]] = defaultdict(set)
        for number, sentence in enumerate(sentences):
            for position, node in enumerate(sentence):
                self._places[node].add((number, position))

    def best_phrase(self) -> Phrase | None:
        """The highest-scoring valid path, stitched to those that share its subject and verb; None if there is none."""
        phrases: list[Phrase] = []
        endings: dict[tuple[Node, ...], list[Phrase]] = defaultdict(list)
        for phrase in self._valid_paths():
            if anchor := _anchor(phrase.nodes):
                endings[anchor].append(phrase)
            else:
                phrases.append(phrase)
        phrases += [self._stitch(anchor, group) for anchor, group in endings.items()]
        return max(phrases, key=_rank, default=None)

    def _valid_paths(self) -> Iterator[Phrase]:
        live = [_Path((node,), places, len(places)) for node, places in self._places.items() if self._starts(node)]
        for length in range(1, MAX_LENGTH + 1):
            longer = []
            for path in live:
                if len(path.sentences) >= MIN_REDUNDANCY and self._stops(path) and _well_formed(path.nodes):
                    yield Phrase(path.nodes, path.gain / length, path.sentences)
                for node, ends in self._steps(path).items():
                    redundancy = len({sentence for sentence, _ in ends})
                    if redundancy >= MIN_REDUNDANCY and node.tag not in _ENDS:
                        longer.append(_Path((*path.nodes, node), ends, path.gain + redundancy * math.log2(length + 1)))
            live = heapq.nlargest(MAX_LIVE_PATHS, longer, key=lambda path: (path.gain, path.nodes))

    def _starts(self, node: Node) -> bool:
        return node.tag.startswith(_STARTS) and fmean(position for _, position in self._places[node]) <= MAX_START

    def _stops(self, path: _Path) -> bool:
        """Whether some sentence pauses or ends right after the path."""
        following = (self._sentences[sentence][end + 1 : end + 2] for sentence, end in path.ends)
        return any(not after or after[0].tag in _ENDS for after in following)

    def _steps(self, path: _Path) -> dict[Node, set[tuple[int, int]]]:
        """Each neighbour of the path's last node, and where it follows the path within the gap."""
        steps = defaultdict(set)
        for sentence, end in path.ends:
            for position, node in enumerate(self._sentences[sentence][end + 1 : end + 1 + MAX_GAP], end + 1):
                if (path.nodes[-1], node) in self._edges:
                    steps[node].add((sentence, position))
        return steps

    def _stitch(self, anchor: tuple[Node, ...], phrases: list[Phrase]) -> Phrase:
        """Join the best distinct endings of one anchor, as in "the sound is clear and loud"."""
        kept: list[Phrase] = []
        endings: list[tuple[Node, ...]] = []
        for phrase in sorted(phrases, key=_rank, reverse=True):
            ending = phrase.nodes[len(anchor) :]
            if not any(_is_duplicate(ending, other) for other in endings):
                kept.append(phrase)
                endings.append(ending)
            if len(kept) == MAX_STITCHED:
                break
        nodes = anchor + endings[0]
        for ending in endings[1:]:
            nodes += (self._conjunction(ending[0]) if ending is endings[-1] else Node(",", ","), *ending)
        sentences = {sentence for phrase in kept for sentence in phrase.sentences}
        return Phrase(nodes, fmean(phrase.score for phrase in kept), sentences)

    def _conjunction(self, node: Node) -> Node:
        """Whichever of "and" and "but" comes before the node more often."""
        return max(Node("and", "CC"), Node("but", "CC"), key=lambda conjunction: self._edges[conjunction, node])


def _rank(phrase: Phrase) -> tuple[bool, float, tuple[Node, ...]]:
    """Only one phrase is kept, so a clause goes before a bare noun phrase. The words break ties."""
    return any(node.tag in _FINITE_VERBS for node in phrase.nodes), phrase.score, phrase.nodes


def _well_formed(nodes: tuple[Node, ...]) -> bool:
    return nodes[-1].tag not in _DANGLING and bool(_WELL_FORMED.search(" ".join(node.tag for node in nodes)))


def _anchor(nodes: tuple[Node, ...]) -> tuple[Node, ...]:
    """The path up to its first linking verb, or nothing."""
    return next((nodes[:end] for end in range(1, len(nodes)) if nodes[end - 1].word in _LINKING_VERBS), ())


def _is_duplicate(first: tuple[Node, ...], second: tuple[Node, ...]) -> bool:
    """By Jaccard overlap; also when one holds the other, as "good" and "really very good"."""
    one, other = set(first), set(second)
    return one <= other or other <= one or len(one & other) >= DUPLICATE_OVERLAP * len(one | other)
