"""Which tokens are names."""

import numpy as np

from opinsum.text.arrays import count_pairs, look_up
from opinsum.text.sentences import Sentences
from opinsum.text.tokenized import TokenizedCorpus

_FIRST_PERSON = {"i", "i'm", "i've", "i'd", "i'll"}


def find_names(corpus: TokenizedCorpus, known: np.ndarray, never_names: str) -> tuple[np.ndarray, np.ndarray]:
    """Which tokens of the units, and of the references, are parts of names. `known` marks ordinary words."""
    units, lexicon = corpus.units, corpus.units.lexicon
    never = _FIRST_PERSON | set(never_names.split())
    capitals = [_capitals(units, never), _capitals(corpus.references, never)]
    capital, telling = capitals[0]
    voters = (telling | ~capital) & (np.bincount(units.words, telling, len(lexicon.words)) > 0)[units.words]
    shape = (len(corpus), len(lexicon.words))
    votes = count_pairs(units.cluster[units.sentence[voters]], units.words[voters], shape, 2.0 * telling[voters] - 1)

    def names(sentences: Sentences, capital: np.ndarray, telling: np.ndarray) -> np.ndarray:
        # A capital that opens a sentence marks a name if the cluster capitalises the word elsewhere too.
        doubtful = np.flatnonzero(capital & ~telling)
        words = sentences.words[doubtful]
        usual = look_up(votes, sentences.cluster[sentences.sentence[doubtful]], words) > 0
        found = telling.copy()
        found[doubtful] = usual | (~known[words] & np.roll(telling, -1)[doubtful])
        return found

    return names(units, *capitals[0]), names(corpus.references, *capitals[1])


def _capitals(sentences: Sentences, never_names: set[str]) -> tuple[np.ndarray, np.ndarray]:
    """Tokens with a capital, and those of them whose capital neither their place nor shouting explains."""
    lexicon = sentences.lexicon
    capital = lexicon.is_capital[sentences.forms] & ~sentences.among(never_names)
    capital &= lexicon.is_content[sentences.words] | np.roll(capital, -1)  # "The" is a name only as part of one
    opening = np.roll(sentences.among({".", "!", "?", ":", "...", '"', "("}), 1)
    opening[sentences.starts[:-1]] = True
    shouted = sentences.count(capital) > 0.75 * sentences.count(lexicon.is_word[sentences.words])
    return capital, capital & ~opening & ~shouted[sentences.sentence]


def leading_parts(sentences: Sentences, names: np.ndarray) -> np.ndarray:
    """The tokens of each name but its last, which stands for the whole: "Meryl" in "Meryl Streep"."""
    leading = names & np.roll(names, -1)
    leading[sentences.starts[1:] - 1] = False
    return leading
