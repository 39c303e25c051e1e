"""The claim that some arguments make: the best of the network's shortenings of the most central ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from opinsum.reading import ReadReviews
from opinsum.reading.network import Tag
from opinsum.text.rendering import join_tokens
from opinsum.text.words import NEGATIONS, is_content, root
from opinsum.writing.from_points import sources
from opinsum.writing.from_points.excerpts import Word, root_shares
from opinsum.writing.from_points.network import PointNetwork

SHORTENED, COMPARED, LONGEST_ARGUMENT = 3, 40, 56  # arguments; arguments; tokens
_CLAIM_WORDS = 4  # the content words of a typical claim
_LIKELIHOOD_WEIGHT = 0.03
_LEAST_LOG_PROBABILITY = -3.5
_RESTS = frozenset(", . ; : ! ( - -- – — and but which because so while since although".split())  # noqa: SIM905
_LONGEST_CLAIM = 24


class Claim(NamedTuple):
    text: str
    evidence: list[str]


def words_of(read: ReadReviews, sentence: int) -> list[Word]:
    tokens = range(*read.clauses.sentence_starts[sentence : sentence + 2])
    return [Word(read.small_words[token], read.tags[token]) for token in tokens[:LONGEST_ARGUMENT]]


def best_claims(network: PointNetwork, sets: Sequence[tuple[ReadReviews, np.ndarray]]) -> list[Claim | None]:
    """One for each set of arguments, which are given by their first clauses, the most typical first."""
    central, inputs = [], []
    for read, clauses in sets:
        compared = dict.fromkeys(read.clauses.sentence[clauses[clauses < len(read.clauses)][:COMPARED]].tolist())
        words = {sentence: words_of(read, sentence) for sentence in compared}
        shares = root_shares(list(words.values()))
        ranked = sorted(words, key=lambda own: -_centrality([word.text for word in words[own]], shares, len(words)))
        central.append((ranked[:SHORTENED], shares, len(words)))
        inputs += [sources.claim(words[sentence], shares) for sentence in ranked[:SHORTENED]]

    beams, claims = zip(inputs, network.generate(inputs, 5, 18), strict=True), []
    for (read, _), (sentences, shares, count) in zip(sets, central, strict=True):
        offers = []
        for sentence, (source, beam) in zip(sentences, beams, strict=False):
            for said, score in beam:
                places = kept_places(said, source.words[1:-1])
                if places and score >= _LEAST_LOG_PROBABILITY:
                    kept = [source.words[1 + place].text for place in places]
                    merit = _centrality(kept, shares, count) + _LIKELIHOOD_WEIGHT * score
                    offers.append((merit, sentence, list(places)))
        claims.append(_claim(read, sentences, *max(offers)[1:]) if offers else None)
    return claims


def _centrality(words: list[str], shares: dict[str, float], count: int) -> float:
    """In proportion to the F1 of content words that these can expect against the claim that the set supports."""
    roots = {root(word) for word in words if is_content(word)}
    return sum(shares.get(own, 0) - 0.5 / count for own in sorted(roots)) / (len(roots) + _CLAIM_WORDS)


def _claim(read: ReadReviews, sentences: list[int], chosen: int, places: list[int]) -> Claim:
    written = read.clauses.spell(*read.clauses.sentence_starts[chosen : chosen + 2])
    first, *rest = (written[place].replace(" ", "") for place in places)
    evidence = [read.sentences[sentence] for sentence in dict.fromkeys([chosen, *sentences])][:3]
    return Claim(join_tokens([first if first == "I" else read.usual_spelling(first), *rest]), evidence)


def kept_places(claim: list[str], argument: list[Word]) -> range | None:
    """The unbroken stretch of an argument that a claim was cut from, up to the next pause, if it can stand alone.

    The network's own splices and early stops too often leave nonsense, so it only chooses where to start and to stop.
    """
    words = [word.text for word in argument]
    starts = [start for start in range(len(words)) if words[start : start + 2] == claim[:2]]
    if len(claim) < 3 or not starts or not claim[0][0].isalnum() or claim[0] in _RESTS:
        return None
    rest = iter(range(starts[0], len(words)))
    last = [next((place for place in rest if words[place] == word), -1) for word in claim][-1]
    end = next((place for place in range(last + 1, len(words)) if words[place] in _RESTS), len(words))
    is_hedged = not (NEGATIONS | {"if", "unless", "whether"}).isdisjoint(words[max(0, starts[0] - 6) : starts[0]])
    has_verb = any(word.tag == Tag.VERB for word in argument[starts[0] : end])
    is_whole = last >= 0 and end - starts[0] <= _LONGEST_CLAIM and is_content(words[end - 1])
    return range(starts[0], end) if is_whole and has_verb and not is_hedged else None
