"""The check on a sentence that was written from reviews: whatever it joins, they join too, and on the same side.

An adjective that they do not bear out gives way to one of theirs, or is cut. So is a phrase that can be spared.
"""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from opinsum.points.phrases import VERDICTS
from opinsum.points.remarks import unit
from opinsum.reading import Reader, ReadReviews, read_subjects
from opinsum.reading.network import Tag
from opinsum.text.clauses import WORD
from opinsum.text.reviews import Review
from opinsum.text.sentiment import leaning
from opinsum.text.words import TITLE_MARK, is_content, root
from opinsum.writing.outline import POSSESSIVES, Branch, Link, Member, Phrase, is_name, left_out, outline
from opinsum.writing.witnesses import ABSENCE, Witnesses

_BOUND = 0.35  # of a word's uses: if so many have one word next, it makes no sense without that word
_ALIKE = 0.62  # the cosine above which two words say the same: "dull" and "boring" have 0.69
_AKIN = 0.45  # the same for an adjective and the noun of its quality, such as "funny" and "jokes"
_LOADED = 1.0  # the leaning from which a word praises or blames by itself
_ASIDES = frozenset({",", "with", "that", "which", "who", "and", "despite", "thanks"})
_REGULAR_PLURAL = re.compile(r"(?<!ie|[shx]e)s$")
_TURNS = frozenset({"but", "yet", "."})


class Checked(NamedTuple):
    words: list[str]  # as mended; none if the sentence cannot be
    faults: list[str]  # the words that the reviews do not bear out
    score: float  # the log-odds that the sentence, as it came, is praise


def check(
    reader: Reader, witnesses: Sequence[Witnesses], sentences: Sequence[Sequence[list[str]]]
) -> Iterator[list[Checked]]:
    """Each subject's sentences, all read in one go. Their words are as `outline` takes them."""
    # Two spaces keep the reader from joining two words into one token.
    texts = [[Review(["  ".join(map(_token, words))], [0], False) for words in own] for own in sentences]
    for reviews, own, read in zip(witnesses, sentences, read_subjects(reader, texts), strict=True):
        yield [_Sentence(reviews, words, read, number).checked() for number, words in enumerate(own)]


@lru_cache(maxsize=1 << 14)
def _token(word: str) -> str:
    """The one token of the reader's that stands for a word: of a full name, the surname."""
    parts = WORD.findall("this" if word == TITLE_MARK else word)
    return next((part for part in reversed(parts) if part[0].isalnum()), word[0])


class _Sentence:
    """Numbers are places in `words`. Each `_keeps` method says whether a part can stay, and mends what is inside it."""

    def __init__(self, reviews: Witnesses, words: list[str], read: ReadReviews, number: int) -> None:
        span = slice(*read.clauses.sentence_starts[number : number + 2].tolist())
        clauses = slice(*read.clauses.first_clauses[number : number + 2].tolist())
        self.reviews, self.words, self.score = reviews, list(words), float(np.nan_to_num(read.scores[number]))
        self.small, self.tags, self.negated = read.small_words[span], read.tags[span], read.negated[span]
        self.sides = np.repeat(read.clause_sides[clauses], read.clauses.lengths[clauses]).tolist()
        self.vectors = unit(read.word_vectors[read.clauses.tokens[span]])
        self.cut: set[int] = set()
        self.faults: list[str] = []
        self.complaint: set[int] = set()
        self.articles: dict[int, int] = {}  # where an "a" is put in, and for which noun

    def checked(self) -> Checked:
        last = None
        for branch in outline(self.words, self.tags):
            self._set_sides(branch)
            if self._keeps_branch(branch, None, branch):
                last = branch
            elif self._is_aside(branch):
                self.cut.update(range(branch.start, branch.span.stop + (branch.start == 0)))
            else:
                return Checked([], self.faults, self.score)
        is_gutted = self.cut and last and last.link == Link.IDENTITY and not self._judges(last.phrases[0])
        return Checked([] if is_gutted else list(self._kept_words()), self.faults, self.score)

    def _kept_words(self) -> Iterator[str]:
        for at, word in enumerate(self.words):
            if at in self.articles and self.articles[at] not in self.cut:
                yield "a"
            if at not in self.cut:
                yield word

    def _set_sides(self, branch: Branch) -> None:
        """Where the grammar tells the side, it overrules the reader, which goes by the very words in question."""
        turns_from_praise = "but" in branch.lead and max(self.sides[: branch.start], default=0) > 0
        if "despite" in branch.lead:
            self.sides[branch.start : branch.span.stop] = [-int(np.sign(self.score))] * len(branch.span)
        elif turns_from_praise or self.complaint:
            self.sides[branch.start : branch.span.stop] = [-1] * len(branch.span)
            self.complaint.update(branch.span if ABSENCE.isdisjoint(branch.lead) else [branch.start])

    def _judges(self, phrase: Phrase) -> bool:
        """Whether more is left of a phrase than "is a comedy"."""
        kept = [member.start for member in phrase.modifiers if member.start not in self.cut]
        return any(self.reviews.use_as_opinion(self.small[at]) for at in kept)

    def _is_aside(self, branch: Branch) -> bool:
        """Whether the sentence stands, and keeps its verdict, without one of its main branches."""
        start, end = branch.start, branch.span.stop
        is_set_off = start > 0 or self.words[end : end + 1] == [","]
        is_lesser = self.words[start] in _ASIDES and _TURNS.isdisjoint(branch.lead) and branch.link == Link.STATEMENT
        return is_set_off and is_lesser and TITLE_MARK not in self.words[start:end]

    def _keeps_branch(self, branch: Branch, parent: Phrase | None, top: Branch) -> bool:
        for at, word in enumerate(branch.lead, branch.start):
            if is_content(word) and self._is_reversed(at):
                return self._fault(at)
        kept: list[Phrase] = []
        for phrase in branch.phrases:
            is_repeat = self._repeats(phrase.head, [other.head for other in kept])
            if not is_repeat and self._keeps_phrase(phrase, branch, parent, top):
                kept.append(phrase)
        self.cut.update(left_out(branch.phrases, kept))
        if branch.lead == ["from"] and parent and len(kept) == 1 < len(branch.phrases):
            self._make_singular(parent)
        return len(kept) >= (len(branch.phrases) if branch.lead == ["between"] else 1)

    def _make_singular(self, phrase: Phrase) -> None:
        """With one of its two names cut, "fine performances from" becomes "a fine performance from"."""
        head = phrase.head
        if head is None or self.tags[head] != Tag.PLURAL or self.words[phrase.determiner]:
            return
        if _REGULAR_PLURAL.search(self.words[head]):
            self.words[head] = self.words[head][:-1]
            self.articles[phrase.start] = head

    def _keeps_phrase(self, phrase: Phrase, branch: Branch, parent: Phrase | None, top: Branch) -> bool:
        head, above = phrase.head, parent.head if parent else None
        if head is None:
            return bool(self._kept_modifiers(phrase, above)) and self._keeps_complements(phrase, branch, top)
        if self.words[head] == TITLE_MARK:
            if not self._kept_modifiers(phrase, None) and branch.lead == ["and"]:
                return False  # of "Ada and Bo's Kiln", "Ada and Kiln" would be left
            return self._keeps_complements(phrase, branch, top)
        if above is None or self.words[above] == TITLE_MARK or (top.link == Link.IDENTITY and parent in top.phrases):
            is_backed = self._is_spoken_of(head, phrase, branch)
        else:
            is_backed = self._is_joined(head, above, branch, top)
        if not is_backed:
            return self._fault(head)
        if not self._keeps_complements(phrase, branch, top):
            return False
        kept = self._kept_modifiers(phrase, None if branch.link == Link.IDENTITY else head)
        if any(self.words[member.end - 1] in POSSESSIVES for member in phrase.modifiers if member not in kept):
            return False
        if kept or branch.link == Link.IDENTITY or is_name(self.words[head]):
            return True
        return not phrase.modifiers and not self._is_empty(phrase, branch)

    def _keeps_complements(self, phrase: Phrase, branch: Branch, top: Branch) -> bool:
        for complement in phrase.branches:
            if self._keeps_branch(complement, phrase, top):
                continue
            self.cut.update(complement.span)
            if complement.link == Link.PREDICATE or phrase.head is None:
                return False
            is_definite = self.words[phrase.start] == "the" and complement.lead in (["of"], ["between"])
            if is_definite and not ABSENCE.isdisjoint(branch.lead):
                self.cut.add(phrase.start)  # what "lacks the charm of its source" also "lacks charm"
            elif is_definite or self._needs(phrase.head, complement.lead[0], branch):
                return False
        return True

    def _needs(self, head: int, preposition: str, branch: Branch) -> bool:
        """As "a look" needs its "at", and "with a fine turn" its "from"."""
        is_one_persons = branch.link == Link.STATEMENT and preposition == "from" and self.tags[head] != Tag.PLURAL
        return is_one_persons or self.reviews.follow(self.small[head], preposition) > _BOUND

    def _is_spoken_of(self, head: int, phrase: Phrase, branch: Branch) -> bool:
        """For a noun that hangs on the subject itself."""
        reviews, noun, side = self.reviews, self.small[head], self.sides[head]
        if not ABSENCE.isdisjoint(branch.lead + self.words[phrase.determiner]):
            return reviews.miss(noun) and not self._was_granted(head)
        is_part = branch.link == Link.STATEMENT
        if branch.link == Link.IDENTITY and phrase is not branch.phrases[0] and not self.words[phrase.determiner]:
            return False  # "is a documentary and human rights"
        if is_part and branch.lead and is_name(self.words[head]) and not self._involves(head, branch):
            return False
        least = 1 if is_part and (phrase.modifiers or phrase.branches) else reviews.several
        if reviews.say(noun, is_negated=self.negated[head]) < least and (
            self.negated[head] or reviews.say(noun) < least
        ):
            return False
        return not (is_part and side and not self._people(phrase) and reviews.agree(noun, -side))

    def _was_granted(self, head: int) -> bool:
        """As in "a funny comedy, but it lacks laughs"."""
        adjectives = [at for at in range(head) if self.tags[at] == Tag.ADJECTIVE and at not in self.cut]
        praising = [at for at in adjectives if leaning(self.small[at]) > _LOADED and not self.negated[at]]
        return any(self.vectors[head] @ self.vectors[at] > _AKIN for at in praising)

    def _involves(self, name: int, branch: Branch) -> bool:
        """For a bare name, as in "with Ada Quill", "despite Ada Quill" or "wastes Ada Quill"."""
        reviews, surname = self.reviews, self.small[name]
        if self.words[name] in reviews.bystanders:
            return False
        if "despite" in branch.lead:
            return reviews.agree(surname, self.sides[name])
        return all(reviews.say(verb, surname) for verb in branch.lead if is_content(verb))

    def _is_joined(self, head: int, above: int, branch: Branch, top: Branch) -> bool:
        """For a noun or a name that hangs on another noun."""
        reviews, noun, other, side = self.reviews, self.small[head], self.small[above], self.sides[above]
        joined = reviews.say(other, noun) + reviews.say(other, noun, is_negated=True)
        if is_name(self.words[head]):
            role = self._has_role(head, other)
            agreeing, opposing = reviews.judge(noun, side) if side and top.link != Link.IDENTITY else (1, 0)
            return (joined > 0 if role is None else role) and agreeing >= max(1, opposing)
        is_idiom = ABSENCE.isdisjoint(top.lead) and reviews.follow(other, branch.lead[0]) > 0
        return joined >= (1 if is_idiom else reviews.several) or reviews.share_role(noun, other)

    def _has_role(self, name: int, word: str) -> bool | None:
        role = self.reviews.give_role(self.small[name], word)
        return role and self.words[name] not in self.reviews.bystanders

    def _is_empty(self, phrase: Phrase, branch: Branch) -> bool:
        """Whether a bare noun says nothing: "with a plot", "about the story", or "with laughs" after "funny"."""
        determiner = self.words[phrase.determiner]
        if any(own.link == Link.PREDICATE for own in phrase.branches) or ABSENCE.intersection(branch.lead + determiner):
            return False
        if branch.lead[-1:] == ["with"] and (phrase.branches or determiner in (["a"], ["an"], ["the"])):
            return True
        if branch.lead in (["about"], ["from"]) and determiner == ["the"] and not phrase.branches:
            return True
        return self._repeats(phrase.head, [at for at in range(phrase.start) if at not in self.cut])

    def _kept_modifiers(self, phrase: Phrase, noun: int | None) -> list[Member]:
        """They describe `noun`, or the subject if it is None."""
        kept: list[Member] = []
        following = phrase.head
        for member in reversed(phrase.modifiers):
            at, others = member.start, [phrase.head, *(other.start for other in kept)]
            bond = self.reviews.follow(self.small[at], self.small[following]) if following == member.end else 0
            if following == member.end != phrase.head and (bond > _BOUND or self.tags[at] == Tag.ADVERB):
                is_kept = bool(kept) and kept[0].start == following and (bond > 0 or self._describes_subject(at))
            else:
                is_kept = not self._repeats(at, others) and (self._suits(member, phrase, noun, bond) or self._fault(at))
                is_first = member is phrase.modifiers[0]
                is_missed = (is_first or member.joint < at) if noun is None else (is_first and not kept)
                if not is_kept and is_missed:
                    is_kept = self._swaps(member, phrase, noun, others)
            if is_kept:
                kept.insert(0, member)
            following = at
        self.cut.update(left_out(phrase.modifiers, kept))
        return kept

    def _suits(self, member: Member, phrase: Phrase, noun: int | None, bond: float = 0) -> bool:
        at = member.start
        if at in self.complaint and not self.negated[at] and self._spoils_complaint(at, phrase):
            return False
        if self.tags[at] == Tag.ADJECTIVE and self.words[at].islower() and self.reviews.use_as_name(self.small[at]):
            return False
        if noun is None:
            return self._describes_subject(at) and self._fits(member, phrase, bond)
        return self._describes(at, noun, self._people(phrase))

    def _spoils_complaint(self, at: int, phrase: Phrase) -> bool:
        """As in "but it has an intriguing plot", or "but the story is fantasy"."""
        word = self.small[at]
        if phrase.head is None:
            return leaning(word) > _LOADED or not self.reviews.use_as_opinion(word) or self.reviews.use_as_noun(word)
        return leaning(word) > _LOADED and self.reviews.use_as_opinion(word)

    def _describes_subject(self, at: int) -> bool:
        reviews, word, side, negated = self.reviews, self.small[at], self.sides[at], self.negated[at]
        against = reviews.say(word, "", -side, negated) if side and not is_name(self.words[at]) else 0
        return reviews.say(word, is_negated=negated) - against >= (
            reviews.several if word in VERDICTS else reviews.many
        )

    def _fits(self, member: Member, phrase: Phrase, bond: float) -> bool:
        """A noun or a word of the title, as in "a dull summer comedy", must go with the head or the next word."""
        reviews, word = self.reviews, self.small[member.start]
        if phrase.head is None or self.words[phrase.head] == TITLE_MARK:
            return self.words[member.start] not in reviews.bystanders  # the subject is not theirs
        if self.words[member.end] in (",", "and"):
            return not reviews.use_as_noun(word)
        if bond > 0:
            return True
        if root(word) in reviews.title:
            return False
        is_common = reviews.say(word) >= 3 * reviews.many
        return is_common or not reviews.use_as_noun(word) or reviews.say(word, self.small[phrase.head]) > 0

    def _describes(self, at: int, noun: int, people: list[str]) -> bool:
        reviews, word, target, side = self.reviews, self.small[at], self.small[noun], self.sides[at]
        joined = reviews.say(word, target, is_negated=self.negated[at])
        if is_name(self.words[noun]):
            return bool(joined or self._has_role(noun, word))
        if word in VERDICTS and side and not self.negated[at]:
            agreeing, opposing = reviews.judge(target, side)
            return bool(people) or reviews.agree(target, side) or (joined > 0 and agreeing > opposing)
        if people:
            return all(reviews.say(word, own) or (joined and reviews.share_sentence(own, word)) for own in people)
        if root(word) in reviews.title:  # its uses may only name the subject
            return reviews.follow(word, target) > 0
        if joined or not side or self.negated[at]:
            return joined > 0
        # What many say of the whole may be said of a part that they judge alike: "a predictable story".
        return reviews.say(word, side=side) > reviews.many and reviews.agree(target, side)

    def _swaps(self, member: Member, phrase: Phrase, noun: int | None, others: list[int | None]) -> bool:
        """Whether an adjective has given way to one that the reviews use in its place, on the same side."""
        at = member.start
        if not self.sides[at] or self.negated[at] or not self.words[at].islower() or member.end > at + 1:
            return False
        target = "" if noun is None else self.small[noun]
        for word in self.reviews.adjectives(target, self.sides[at], bool(self._people(phrase))):
            self.small[at], self.vectors[at] = word, unit(self.reviews.vector(word))
            if word not in self.words and not self._repeats(at, others) and self._suits(member, phrase, noun):
                self.words[at] = word
                return True
        return False

    def _people(self, phrase: Phrase) -> list[str]:
        """The surnames in "... from Ada Quill and Bo Lund"."""
        heads = [other.head for own in phrase.branches if own.lead in (["from"], ["by"]) for other in own.phrases]
        return [self.small[at] for at in heads if at is not None and at not in self.cut and is_name(self.words[at])]

    def _is_reversed(self, at: int) -> bool:
        """Whether the reviews only negate a word that the sentence asserts, or the reverse."""
        same, other = (self.reviews.say(self.small[at], is_negated=self.negated[at] == own) for own in (True, False))
        return not same and other > 0

    def _repeats(self, at: int | None, others: Sequence[int | None]) -> bool:
        """Whether a word means much the same as one of some others."""
        return (
            at is not None
            and self.words[at].islower()
            and any(self.vectors[at] @ self.vectors[own] > _ALIKE for own in others if own is not None)
        )

    def _fault(self, at: int) -> bool:
        self.faults.append(self.words[at])
        return False
