"""Keeping what identifies a person out of a model's lists of words.

No list of names or formats is complete, so the test runs the other way: a word is stored only if the text shows it
to be an ordinary one. A model with placeholders can still copy any other from the reviews that it is summarising.
"""

import re
from dataclasses import replace

import numpy as np

from opinsum.importance.measures import MEASURES
from opinsum.special_ids import FIRST_WORD
from opinsum.text import STOP_WORDS, Background, Sentences, TokenizedCorpus, Vocabulary
from opinsum.text.arrays import count_pairs
from opinsum.text.names import find_names
from opinsum.writing.abstractive import Preprocessor

_FEWEST_SENTENCES, _FEWEST_CLUSTERS = 3, 2
_LETTERS = r"[^\W\d_]+"
_ORDINARY_SPELLING = re.compile(
    rf"""
      (?: {_LETTERS} | (?: \d\d? | \d\d?00+ | (?:19|20)\d\d ) (?:s|st|nd|rd|th|d)? )  # or a small or round number
      (?: [-&/']{_LETTERS} )*
    | (?:{_LETTERS}\.)+
    """,
    re.VERBOSE,
)
_CONTACT = re.compile(r"@|www|https?|.*\d(?:\D?\d){4}.*")


def without_private_words(
    preprocessor: Preprocessor, corpus: TokenizedCorpus, base: Preprocessor | None
) -> Preprocessor:
    """Drop the words and stems of `corpus` that are not ordinary. Those of a `base` keep their ids."""
    vocabulary, background, lexicon = preprocessor.vocabulary, preprocessor.background, corpus.units.lexicon
    ordinary = ordinary_words(corpus)
    given = len(base.vocabulary) if base else FIRST_WORD + len(vocabulary.placeholders)
    ids = [number for number, word in enumerate(vocabulary.words) if number < given or ordinary[lexicon.numbers[word]]]

    stems = {lexicon.stems[number] for number in lexicon.stem_of_word[ordinary]}
    kept = np.array([name in stems for name in background.stems], dtype=bool)
    return replace(
        preprocessor,
        vocabulary=Vocabulary([vocabulary.words[number] for number in ids], vocabulary.rules),
        tags=None if preprocessor.tags is None else preprocessor.tags[ids],
        background=Background([name for name in background.stems if name in stems], background.rates[kept]),
        ranker=np.delete(preprocessor.ranker, len(MEASURES) + np.flatnonzero(~kept)),
    )


def ordinary_words(corpus: TokenizedCorpus) -> np.ndarray:
    """A mask over the lexicon's words: those that several sentences, on several subjects, write in lower case.

    Sentences with contact details do not count, and nor does a word that is more often a name.
    """
    lexicon = corpus.units.lexicon
    size = len(lexicon.words)
    as_name, as_word, contact = np.zeros(size), np.zeros(size), lexicon.test(_is_contact)
    texts: dict[str, int] = {}  # a pasted signature counts once
    plain_uses = []  # of each token in lower case: its word, its sentence's text and its cluster
    for sentences, names in zip(
        (corpus.units, corpus.references), find_names(corpus, np.ones(size, bool), ""), strict=True
    ):
        plain = _plain_tokens(sentences, contact)
        as_name += np.bincount(sentences.words[names], minlength=size)
        as_word += np.bincount(sentences.words[plain], minlength=size)
        text = np.array([texts.setdefault(text, len(texts)) for text in sentences.text], dtype=np.int32)
        place = sentences.sentence[plain]
        plain_uses.append(np.stack([sentences.words[plain], text[place], sentences.cluster[place]]))
    words, text, cluster = np.hstack(plain_uses)

    def spread(owners: np.ndarray, count: int) -> np.ndarray:
        """How many different owners use each word."""
        return np.bincount(count_pairs(owners, words, (count, size)).indices, minlength=size)

    widespread = spread(text, len(texts)) >= _FEWEST_SENTENCES
    widespread &= spread(cluster, len(corpus)) >= min(_FEWEST_CLUSTERS, np.count_nonzero(corpus.sizes))
    well_spelt = lexicon.test(lambda word: _ORDINARY_SPELLING.fullmatch(word) is not None)
    is_harmless = lexicon.test(lambda word: word in STOP_WORDS or not any(map(str.isalnum, word)))
    return is_harmless | (well_spelt & widespread & (as_word >= as_name))


def _is_contact(word: str) -> bool:
    return _CONTACT.fullmatch(word) is not None


def _plain_tokens(sentences: Sentences, contact: np.ndarray) -> np.ndarray:
    has_contact = sentences.count(contact[sentences.words]) > 0
    return ~sentences.lexicon.is_capital[sentences.forms] & ~has_contact[sentences.sentence]
