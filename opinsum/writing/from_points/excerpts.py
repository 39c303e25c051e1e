"""What the network is shown of a group in order to name it: its commonest words, and a few of its clauses."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from opinsum.points.grouping import Group
from opinsum.reading import ReadReviews
from opinsum.text.arrays import offsets, ranges, rank_in_group
from opinsum.text.words import is_content, is_word, root
from opinsum.writing.backing import Backing

_COMMON_WORDS, _EXCERPTS, _LONGEST_EXCERPT = 7, 3, 10  # words; clauses; tokens
_MARK, _FUNCTION_WORD, _CONTENT_WORD = range(3)


class Word(NamedTuple):
    text: str  # in small letters
    tag: int = 0
    is_target: bool = False
    is_opinion: bool = False
    is_negated: bool = False


class Excerpt(NamedTuple):
    """`shares` has, for each word, the share of the group's clauses that use it in any inflection."""

    words: list[Word]
    shares: list[float]


def root_shares(remarks: list[list[Word]]) -> dict[str, float]:
    """The share of the remarks that use each root."""
    uses = Counter(own for remark in remarks for own in {root(word.text) for word in remark})
    return {own: count / len(remarks) for own, count in uses.items()}


def excerpts(backing: Backing, groups: Sequence[Group]) -> list[list[Excerpt]]:
    """For each of a subject's groups: its commonest content words, and then the clauses that are richest in those."""
    if not groups:
        return []
    read = backing.read
    clauses = np.concatenate([group.fair_sample for group in groups])
    group_of_row = np.repeat(np.arange(len(groups)), [len(group.fair_sample) for group in groups])
    voices = read.voices[read.review_of_clause[clauses]]
    row, token, kind = _words_in(read, clauses)
    group = group_of_row[row]

    # A term is one root in one group. It counts once in a clause.
    roots = backing.roots[token].astype(np.int64)
    term = np.unique(group << 32 | roots, return_inverse=True)[1]
    once = np.sort(np.unique(row << 32 | roots, return_index=True)[1])
    share = np.bincount(term[once], (voices / np.bincount(group_of_row, voices)[group_of_row])[row[once]])[term]

    content = once[kind[once] == _CONTENT_WORD]
    worth = np.bincount(row[content], share[content], len(clauses)) / (
        np.bincount(row[content], None, len(clauses)) + 3
    )
    best_rows = _best(group_of_row, worth, _EXCERPTS, distinct=True)
    spelling = np.unique(term << 32 | read.clauses.tokens[token], return_inverse=True)[1]
    typical = np.sort(content[_best(term[content], np.bincount(spelling)[spelling[content]], 1)])
    common = typical[_best(group[typical], share[typical], _COMMON_WORDS)]

    bounds = offsets(np.bincount(row, minlength=len(clauses)))
    shown = np.concatenate([common, ranges(bounds[best_rows], np.diff(bounds)[best_rows])])
    words, shares = _describe(read, token[shown], clauses[row[shown]]), share[shown].tolist()
    cuts = offsets(np.append(np.bincount(group[common], minlength=len(groups)), np.diff(bounds)[best_rows])).tolist()
    found: list[list[Excerpt]] = [[] for _ in groups]
    for number, start, end in zip([*range(len(groups)), *group_of_row[best_rows]], cuts, cuts[1:], strict=False):
        found[number].append(Excerpt(words[start:end], shares[start:end]))
    return found


def _words_in(read: ReadReviews, clauses: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each clause cut down around its opinion words, with its target: each word's row, its token and its kind."""
    start, end = read.clauses.starts[clauses], read.clauses.starts[clauses + 1]
    target, opinion = read.reading.target[clauses], read.reading.words[clauses]
    start = np.maximum(start, np.minimum(opinion[:, 0] - _LONGEST_EXCERPT // 2, end - _LONGEST_EXCERPT))
    spans = np.concatenate([np.stack([start, np.minimum(end, start + _LONGEST_EXCERPT)], 1), target, opinion])
    lengths = spans[:, 1] - spans[:, 0]
    keys = np.unique(np.repeat(np.tile(np.arange(len(clauses)), 3), lengths) << 32 | ranges(spans[:, 0], lengths))
    row, token = np.divmod(keys, 1 << 32)
    kind = np.fromiter(map(_kind, map(read.small_words.__getitem__, token.tolist())), np.int8, len(token))
    return row[kind != _MARK], token[kind != _MARK], kind[kind != _MARK]


@lru_cache(maxsize=1 << 16)
def _kind(word: str) -> int:
    return _CONTENT_WORD if is_content(word) else _FUNCTION_WORD if is_word(word) else _MARK


def _best(owners: np.ndarray, merits: np.ndarray, count: int, distinct: bool = False) -> np.ndarray:
    """The places of each owner's best few, by owner and then by merit. `distinct` keeps one of each merit."""
    merits = merits.round(6)
    order = np.lexsort((-merits, owners))
    if distinct:
        order = order[(np.diff(owners[order], prepend=-1) != 0) | (np.diff(merits[order], prepend=-1) != 0)]
    return order[rank_in_group(owners[order]) < count]


def _describe(read: ReadReviews, tokens: np.ndarray, clauses: np.ndarray) -> list[Word]:
    def within(spans: np.ndarray) -> list[bool]:
        return ((spans[clauses, 0] <= tokens) & (tokens < spans[clauses, 1])).tolist()

    places = tokens.tolist()
    texts, negated = map(read.small_words.__getitem__, places), map(read.negated.__getitem__, places)
    tags = read.reading.tags[tokens].tolist()
    return list(map(Word, texts, tags, within(read.reading.target), within(read.reading.words), negated))
