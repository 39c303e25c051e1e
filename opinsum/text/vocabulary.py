"""Words to the ids that a model reads and writes, and back."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import repeat

import numpy as np

from opinsum.special_ids import FIRST_WORD, TITLE, UNKNOWN
from opinsum.text.arrays import count_pairs, look_up
from opinsum.text.names import find_names, leading_parts
from opinsum.text.placeholders import FULL_NAME_SHARE, PLACEHOLDERS, assign_placeholders
from opinsum.text.sentences import Sentences
from opinsum.text.subject_rules import SubjectRules
from opinsum.text.tokenized import TokenizedCorpus
from opinsum.text.words import TITLE_MARK

MERGED = -1  # the id of a token that is part of the name after it

SPECIAL_TOKENS = ["<pad>", "<unknown>", "<start>", "<end>", "<seg>", TITLE_MARK]
_CLUSTERS_TO_EXTEND = 30  # a trained model copies a rarer word better than it learns a vector for it


class Vocabulary:
    """`words` lists the special tokens, then the placeholders if there are any, then lower-case words."""

    def __init__(self, words: Sequence[str], rules: SubjectRules | None = None) -> None:
        self.words, self.rules = list(words), rules or SubjectRules()
        self.ids = {word: number for number, word in enumerate(self.words)}
        self.placeholders = range(FIRST_WORD, FIRST_WORD + len(PLACEHOLDERS) * (PLACEHOLDERS[0] in self.ids))

    def __len__(self) -> int:
        return len(self.words)

    @classmethod
    def build(
        cls, corpus: TokenizedCorpus, size: int, placeholders: bool = True, rules: SubjectRules | None = None
    ) -> "Vocabulary":
        """The words that most clusters use, up to `size` ids in all."""
        reserved = cls(SPECIAL_TOKENS + PLACEHOLDERS * placeholders, rules)
        return reserved.extend(corpus, size, min_clusters=1)

    def extend(self, corpus: TokenizedCorpus, size: int, min_clusters: int = _CLUSTERS_TO_EXTEND) -> "Vocabulary":
        """This vocabulary, followed by the new words that most clusters use."""
        lexicon = corpus.units.lexicon
        spread = np.zeros(len(lexicon.words))
        for sentences, weight in ((corpus.units, 1), (corpus.references, 3)):
            counted = np.ones(len(sentences.forms), dtype=bool)
            if self.placeholders:  # names stay out
                counted = ~lexicon.is_capital[sentences.forms] | ~lexicon.is_content[sentences.words]
            clusters = sentences.cluster[sentences.sentence[counted]]
            used = count_pairs(clusters, sentences.words[counted], (len(corpus), len(spread)))
            spread += weight * np.bincount(used.indices, minlength=len(spread))
        ranked = np.argsort(-spread, kind="stable")[: np.count_nonzero(spread >= min_clusters)]
        new = [lexicon.words[word] for word in ranked if lexicon.words[word] not in self.ids]
        return Vocabulary(self.words + new[: max(0, size - len(self))], self.rules)

    def encode(self, corpus: TokenizedCorpus) -> "Encoding":
        units, references, lexicon = corpus.units, corpus.references, corpus.units.lexicon
        id_of_word = np.fromiter(map(self.ids.get, lexicon.words, repeat(UNKNOWN)), np.int32, len(lexicon.words))
        unit_names, reference_names = find_names(corpus, id_of_word != UNKNOWN, self.rules.never_names)
        if not self.placeholders:
            return Encoding(self, corpus, id_of_word[units.words], id_of_word[references.words], unit_names)

        rare = (id_of_word == UNKNOWN) & lexicon.is_word
        leading = leading_parts(units, unit_names)
        mentioned = (unit_names | rare[units.words]) & ~leading
        numbers = assign_placeholders(corpus, mentioned, unit_names, leading, self.rules)

        def ids_of(sentences: Sentences, names: np.ndarray) -> np.ndarray:
            ids = id_of_word[sentences.words]
            mentions = np.flatnonzero(names | rare[sentences.words])
            number = look_up(numbers, sentences.cluster[sentences.sentence[mentions]], sentences.words[mentions])
            ids[mentions] = np.where(number > 0, self.placeholders.start + number - 1, UNKNOWN)
            ids[leading_parts(sentences, names)] = MERGED
            return ids

        return Encoding(self, corpus, ids_of(units, unit_names), ids_of(references, reference_names), unit_names)


@dataclass(frozen=True, eq=False)
class Encoding:
    """An id for each token of a corpus's units and references."""

    vocabulary: Vocabulary
    corpus: TokenizedCorpus
    unit_ids: np.ndarray
    reference_ids: np.ndarray
    names: np.ndarray  # which tokens of the units are parts of names

    def tokens(self, cluster: int) -> slice:
        """The tokens of a cluster's units."""
        first, last = self.corpus.units.starts[self.corpus.starts[cluster : cluster + 2]]
        return slice(first, last)

    def spell(self, cluster: int, token: int) -> str:
        """What an id stands for in a cluster, written as its units write it."""
        placeholders = self.vocabulary.placeholders
        if token == TITLE or (placeholders and token >= placeholders.stop):  # no name keeps a word's id
            return self.vocabulary.words[token]
        span = self.tokens(cluster)
        mentions = span.start + np.flatnonzero(self.unit_ids[span] == token)
        is_name = 2 * self.names[mentions].sum() > len(mentions)
        if not (is_name or token in placeholders):
            return self.vocabulary.words[token]
        units = self.corpus.units
        spellings: Counter[str] = Counter()
        for end in mentions.tolist():
            start = end
            while start > span.start and self.unit_ids[start - 1] == MERGED:
                start -= 1
            spelling = " ".join([units.lexicon.forms[form] for form in units.forms[start : end + 1].tolist()])
            spellings[spelling] += round(1 / FULL_NAME_SHARE) if start < end else 1
        # A word that was ever written small, and is no name, owes its capitals to opening a sentence.
        return max(spellings, key=lambda spelling: (not is_name and spelling.islower(), spellings[spelling]))
