"""The questions that the check puts to a subject's reviews. `Backing` finds the clauses; this weighs them."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from math import ceil, sqrt

import numpy as np

from opinsum.points.phrases import NOUNS, VERDICTS
from opinsum.reading import ReadReviews
from opinsum.reading.network import Tag
from opinsum.text.clauses import WORD
from opinsum.text.subject_rules import Cues
from opinsum.text.words import is_content, root
from opinsum.writing.backing import Backing, Claim

ABSENCE = frozenset("lack lacks lacking few little no without short devoid missing less".split())  # noqa: SIM905
_PLAIN_VERDICTS = {1: ("strong", "good", "great"), -1: ("weak", "poor", "bad")}
_COMPARING = frozenset({"more", "most", "less", "as"})


class Witnesses:
    """Words are small. Answers are remembered, since the sentences that are checked for one subject are much alike.

    `many` reviews must use a word for it to speak for them all: 1 of up to 25, 2 of 100, 3 of 225. `several` is that
    or 2, whichever is less. `bystanders` are names that can have none of the `roles`.
    """

    def __init__(
        self, read: ReadReviews, title: str = "", roles: Sequence[Cues] = (), bystanders: Collection[str] = ()
    ) -> None:
        self.read, self.backing = read, Backing(read)
        self.title = {root(word) for word in WORD.findall(title.lower())}
        self.roles = [(frozenset(role.before.split()), frozenset(role.words)) for role in roles if role.before]
        self.bystanders = bystanders if self.roles else ()
        self.many = max(1, ceil(sqrt(read.voices.sum()) / 5))
        self.several = min(self.many, 2)
        self._uses, self._clauses, self._voices = self.backing.uses, self.backing.clauses, cache(self.backing.voices)
        self._holding: dict[frozenset[str], np.ndarray] = {}

    def say(self, word: str, of: str = "", side: int = 0, is_negated: bool = False) -> int:
        """How many reviews use a word, of a target if one is given."""
        return self._voices(Claim(of, (word,), side, is_negated))

    def judge(self, target: str, side: int) -> tuple[int, int]:
        """How many reviews take this side on a target, and how many the other."""
        return self._voices(Claim(target, side=side)), self._voices(Claim(target, side=-side))

    def agree(self, target: str, side: int) -> bool:
        """Whether several reviews take this side on a target, and more than take the other."""
        agreeing, opposing = self.judge(target, side)
        return agreeing >= self.several and agreeing > opposing

    def miss(self, target: str) -> bool:
        """Whether they find too little of something."""
        missing = self._count_with(target, ABSENCE) + self.say(target, is_negated=True)
        blaming, praising = self.judge(target, -1)
        return (missing >= self.several and blaming >= praising) or (missing > 0 and self.agree(target, -1))

    def give_role(self, name: str, word: str) -> bool | None:
        """Whether they give a person the role that a word shows more often than any other. None if it shows none."""
        for shown, cues in self.roles:
            if word in shown:
                others = [self._count_with(name, other) for _, other in self.roles if other != cues]
                return self._count_with(name, cues) > max(others, default=0)
        return None

    def share_role(self, *words: str) -> bool:
        return any(shown.issuperset(words) for shown, _ in self.roles)

    def share_sentence(self, name: str, word: str) -> bool:
        named, said = (self.read.clauses.sentence[self._clauses(Claim(words=(own,)))] for own in (name, word))
        return not set(named.tolist()).isdisjoint(said.tolist())

    def follow(self, word: str, by: str) -> float:
        """The share of a word's uses that have the other next."""
        uses = self._uses(word).tolist()
        return len(set(self._uses(by).tolist()).intersection(at + 1 for at in uses)) / max(1, len(uses))

    def use_as_noun(self, word: str) -> bool:
        tags = self.read.reading.tags[self._uses(word)].tolist()
        return sum(tag in NOUNS for tag in tags) > 0.8 * (len(tags) + 0.5)

    def use_as_name(self, word: str) -> bool:
        """As reviews of a film with an actor called Lively do "lively"."""
        return self.backing.spelling(word).istitle() and root(word) not in self.title

    def use_as_opinion(self, word: str) -> bool:
        uses, (start, end) = self._uses(word), self.read.reading.words.T
        clauses = self.backing.clause_of_token[uses]
        return 3 * int(np.count_nonzero((start[clauses] <= uses) & (uses < end[clauses]))) >= max(1, len(uses))

    def vector(self, word: str) -> np.ndarray:
        return self.read.word_vectors[self.read.clauses.tokens[self._uses(word)[0]]]

    def adjectives(self, noun: str, side: int, is_of_people: bool) -> Iterator[str]:
        """What they say on a side of a noun, or of the whole subject if there is none. The commonest comes first."""
        if not noun:
            found = Counter(self.read.small_words[at] for at in self._opinions(side).tolist())
            for word in sorted(found, key=lambda word: (-found[word], word)):
                is_opinion = found[word] >= max(self.several, 0.4 * self.say(word)) and word not in VERDICTS
                if is_opinion and not {"a", "an"}.isdisjoint(self._before(word)) and self._takes_side(word, side):
                    yield word
        elif is_of_people:
            yield from (word for word in _PLAIN_VERDICTS[side] if self.say(word))
        else:
            places = np.intersect1d(self._opinions(side), self._uses(noun) - 1)
            words = {self.read.small_words[at] for at in places.tolist()}
            ordered = sorted(words, key=lambda word: (-self.say(word, noun), -self.say(word), word))
            yield from (word for word in ordered if self._takes_side(word, side))

    def _opinions(self, side: int) -> np.ndarray:
        """The adjectives that end the opinion words of the clauses on a side."""
        reading = self.read.reading
        start, end = reading.words[self.read.clause_sides == side].T
        places = end[end > start] - 1
        return places[reading.tags[places] == Tag.ADJECTIVE]

    def _takes_side(self, word: str, side: int) -> bool:
        """A complaint may hold a word of praise, as in "could be more interesting"."""
        if not is_content(word) or root(word) in self.title or word.endswith(("er", "st", "worse")):
            return False
        if self.use_as_noun(word):
            return False
        compared = sum(before in _COMPARING for before in self._before(word))
        return self.say(word, side=side) - compared >= max(self.several, 0.7 * self.say(word))

    def _before(self, word: str) -> list[str]:
        return [self.read.small_words[at - 1] for at in self._uses(word).tolist()]

    def _count_with(self, target: str, words: frozenset[str]) -> int:
        """The clauses on a target that have any of some words."""
        if words not in self._holding:
            self._holding[words] = self.backing.clause_of_token[np.concatenate([self._uses(word) for word in words])]
        holding = self._holding[words]
        return len(set(holding[self._clauses(Claim(target))[holding]].tolist()))
