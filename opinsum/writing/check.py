"""The check on a sentence that was written from reviews: the reader reads it, and the reviews must bear it out.

Whatever it says of a thing or a person, the reviews say of that same thing or person, and on the same side.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import numpy as np

from opinsum.points import Consensus
from opinsum.points.phrases import DESCRIBING, NOUNS, VERDICTS
from opinsum.reading import Reader, ReadReviews, read_subjects
from opinsum.reading.network import Tag
from opinsum.text.clauses import WORD
from opinsum.text.reviews import Review
from opinsum.text.words import is_content, root


class Checked(NamedTuple):
    """The first hypothesis that passed, if any; and the words at fault in the very first."""

    text: str
    faults: list[str]


class Join(NamedTuple):
    """A describing word, the noun that it is said of ("" for the subject itself), and whose that is, if anyone's."""

    word: str
    noun: str
    person: str
    side: int
    is_negated: bool


def first_true(reader: Reader, subjects: Sequence[Consensus], hypotheses: Sequence[Iterator[str]]) -> list[Checked]:
    """The subjects' hypotheses are read a round at a time."""
    backing = [_Backing(subject) for subject in subjects]
    results, pending = [Checked("", [])] * len(subjects), list(range(len(subjects)))
    while offered := {place: text for place in pending if (text := next(hypotheses[place], ""))}:
        readings = read_subjects(reader, [[Review([text], [0], False)] for text in offered.values()])
        pending = []
        for (place, text), read in zip(offered.items(), readings, strict=True):
            subject = subjects[place]
            faults = backing[place].faults(read)
            if not faults and (not subject.sure_majority or subject.sure_majority * read.scores[0] > 0):
                results[place] = Checked(text, [])
            else:
                results[place] = Checked("", results[place].faults or faults)
                pending.append(place)
    return results


def joins(read: ReadReviews, title: set[str]) -> Iterator[Join]:
    """What one sentence says of what. The first noun that follows "is" is the subject under another name."""
    words, tags, written = read.small_words, read.tags, read.clauses.spell(0, len(read.tags))
    is_own = [root(word) in title for word in words]
    is_name = [at > 0 and written[at][0].isupper() and not is_own[at] for at in range(len(words))] + [False]
    is_noun = [(tag in NOUNS or is_name[at]) and not is_own[at] for at, tag in enumerate(tags)] + [False]
    heads = [at for at in range(len(words)) if is_noun[at] and not is_noun[at + 1]]
    link = next(
        (at for at, word in enumerate(words) if word == "is" and (is_own[at - 1] or words[at - 1] == "it")), None
    )
    own_head = next((head for head in heads if link and head > link), None)
    clause_of = np.repeat(np.arange(len(read.clauses)), read.clauses.lengths).tolist()
    for at, word in enumerate(words):
        if tags[at] in DESCRIBING and is_content(word) and not is_name[at] and not is_own[at]:
            head = _described(read, clause_of[at], at, heads)
            noun = "" if head in (own_head, None) else words[head]
            people = list(_owners(words, is_name, head)) if noun and head else []
            for person in people or [""]:
                yield Join(word, noun, person, int(read.clause_sides[clause_of[at]]), read.negated[at])


def _owners(words: list[str], is_name: list[bool], head: int) -> Iterator[str]:
    """The surnames in "... from Ada Quill and Bo Lund", or the head itself if it is a name."""
    if is_name[head]:
        yield words[head]
    elif words[head + 1 : head + 2] in (["from"], ["by"]):
        for at in takewhile(lambda at: is_name[at] or words[at] == "and", range(head + 2, len(words))):
            if is_name[at] and not is_name[at + 1]:
                yield words[at]


def _described(read: ReadReviews, clause: int, adjective: int, heads: list[int]) -> int | None:
    """The noun that an adjective stands before, or else its clause's target, if it has one."""
    words, tags = read.small_words, read.tags
    for at in range(adjective + 1, len(words)):
        if at in heads:
            return at
        if (
            tags[at] not in (*DESCRIBING, *NOUNS, Tag.ADVERB)
            and words[at] not in (",", "and")
            and words[at][-3:] != "ing"
        ):
            break
    last = int(read.reading.target[clause, 1]) - 1
    return last if last in heads else None


class _Backing:
    """Where a subject's reviews use each word."""

    def __init__(self, subject: Consensus) -> None:
        self.read = read = subject.sample
        self.title = {root(word) for word in WORD.findall(subject.cluster.title.lower())}
        self.clause = np.repeat(np.arange(len(read.clauses)), read.clauses.lengths)
        self.sentence = read.clauses.sentence[self.clause]
        self.places: defaultdict[str, list[int]] = defaultdict(list)
        for token, word in enumerate(read.small_words):
            self.places[root(word)].append(token)

    def faults(self, hypothesis: ReadReviews) -> list[str]:
        return [word for join in joins(hypothesis, self.title) if (word := self._fault(join))]

    def _fault(self, join: Join) -> str:
        mentions = self.places[root(join.word)]
        uses = [at for at in mentions if self.read.negated[at] == join.is_negated]
        if mentions and not uses:
            return join.word
        if join.noun and join.side:
            agreeing, opposing = self._votes(join.person or join.noun, join.side)
            if opposing > max(agreeing, 1) or (join.person and not agreeing):
                return join.person or join.noun
        if join.person and join.word not in VERDICTS:
            spoken_of = self.sentence[self.places[root(join.person)]]
            return "" if np.isin(self.sentence[uses], spoken_of).any() else join.word
        return ""

    def _votes(self, target: str, side: int) -> tuple[int, int]:
        """How many reviews take this side on a target, and how many the other."""
        tokens, sides = self.places[root(target)], self.read.clause_sides
        about = np.isin(self.read.reading.target[:, 1] - 1, tokens)
        about[self.clause[tokens]] = True
        reviews = self.read.review_of_clause
        return len(set(reviews[about & (sides == side)].tolist())), len(set(reviews[about & (sides == -side)].tolist()))
