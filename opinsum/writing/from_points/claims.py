"""The claim that some arguments make: the best of the network's shortenings of the most central ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from opinsum.reading import ReadReviews
from opinsum.text.rendering import join_tokens
from opinsum.text.words import is_content, root
from opinsum.writing.from_points import sources
from opinsum.writing.from_points.excerpts import Word, root_shares
from opinsum.writing.from_points.faithful import kept_places
from opinsum.writing.from_points.network import PointNetwork

SHORTENED, COMPARED, LONGEST_ARGUMENT = 3, 40, 56  # arguments; arguments; tokens
_CLAIM_WORDS = 4  # the content words of a typical claim
_LIKELIHOOD_WEIGHT = 0.03
_LEAST_LOG_PROBABILITY = -3.5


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
