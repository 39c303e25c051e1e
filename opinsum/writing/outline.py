"""The phrases of a plain sentence, and which hangs on which: enough grammar to check it and to shorten it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from opinsum.points.phrases import DESCRIBING, NOUNS
from opinsum.reading.network import Tag
from opinsum.text.words import TITLE_MARK, is_content

POSSESSIVES = frozenset({"'s", "'"})
_DETERMINERS = frozenset({"a", "an", "the", "its", "their", "his", "her", "this", "some", "few", "little", "no"})
_AMOUNTS = frozenset({"lack", "plenty", "lot", "lots"})  # with "of", they work as determiners
_LINKS = frozenset({"is", "are", "was", "were", "it's", "feels", "seems", "remains"})
_PREPOSITIONS = frozenset({"of", "from", "by", "about", "for", "in", "to", "between", "on", "at", "into", "as"})
_SEPARATORS = frozenset({",", "and", "but", "yet"})
_BEFORE_VERBS = frozenset({"that", "which", "who", "it", TITLE_MARK})


class Link(Enum):
    """How a phrase comes into "Kiln is a fine drama about a potter, with good songs, but the end is weak"."""

    IDENTITY = auto()  # "is a fine drama"
    PREPOSITION = auto()  # "about a potter"
    STATEMENT = auto()  # "Kiln"; "with good songs"; "but the end"
    PREDICATE = auto()  # "is weak"


@dataclass(eq=False)
class Member:
    """One of a list. Its numbers are places in the sentence."""

    joint: int  # where the "and" or comma before it starts
    start: int
    end: int


@dataclass(eq=False)
class Phrase(Member):
    """A noun and the words that describe it, or such words alone. It runs from its determiner to its last branch."""

    modifiers: list[Member]
    head: int | None
    branches: list["Branch"] = field(default_factory=list)

    @property
    def determiner(self) -> slice:
        return slice(self.start, self.modifiers[0].start if self.modifiers else self.head)


@dataclass(eq=False)
class Branch:
    """Some leading words, such as "with" or "that lacks", and the list of phrases that they lead to."""

    link: Link
    start: int
    lead: list[str]
    phrases: list[Phrase]

    @property
    def span(self) -> range:
        return range(self.start, self.phrases[-1].end)


def outline(words: Sequence[str], tags: Sequence[int]) -> list[Branch]:
    """The words are small, but for names. A full name is one word."""
    top: list[Branch] = []
    path: list[Branch] = []  # from the top down to the latest phrase
    for phrase in _phrases(words, tags):
        lead = list(words[phrase.joint : phrase.start])
        if path and lead and {",", "and", "or"}.issuperset(lead) and words[phrase.end - 1] != TITLE_MARK:
            goes_on = phrase.start == phrase.head and path[-1].link != Link.PREDICATE  # as in "of love and loss"
            del path[len(path) if goes_on else 1 :]
            path[-1].phrases.append(phrase)
        else:
            link, depth = _attachment(words, lead, path)
            branch = Branch(link, phrase.joint, lead, [phrase])
            phrase.joint = phrase.start
            del path[depth:]
            (path[-1].phrases[-1].branches if path else top).append(branch)
            path.append(branch)
        for branch in path:
            branch.phrases[-1].end = phrase.end
    return top


def is_name(word: str) -> bool:
    return word[0].isupper()


def left_out(members: Sequence[Member], kept: Sequence[Member]) -> Iterator[int]:
    """The places to cut so that a list holds only some of its members."""
    for member in members:
        if member not in kept:
            yield from range(member.joint, member.end)
        elif member is kept[0]:
            yield from range(member.joint, member.start)
        elif len(kept) == 2 < len(members):
            yield from range(member.joint, member.start - 1)  # the comma of ", and"


def _attachment(words: Sequence[str], lead: list[str], path: list[Branch]) -> tuple[Link, int]:
    """How a new branch is linked, and how many of the open ones it hangs under."""
    head = path[-1].phrases[-1].head if path else None
    last = TITLE_MARK if head is None else words[head]
    if not _LINKS.isdisjoint(lead):
        return (Link.IDENTITY, 0) if last == TITLE_MARK or {"it", "it's"} & set(lead) else (Link.PREDICATE, 1)
    if not path or len(lead) != 1 or lead[0] not in _PREPOSITIONS:
        return Link.STATEMENT, 0
    return Link.PREPOSITION, 1 if lead == ["from"] or is_name(last) else len(path)


def _phrases(words: Sequence[str], tags: Sequence[int]) -> Iterator[Phrase]:
    inside = [_is_in_phrase(words, tags, at) for at in range(len(words))]
    at = joint = 0
    while at < len(words):
        if inside[at]:
            start = at
            while start > joint and (words[start - 1] in _DETERMINERS or _is_amount(words, start - 2)):
                start -= 1 + _is_amount(words, start - 2)
            run = list(_run(words, tags, inside, at, words[start] in ("a", "an")))
            last = run[-1].start
            follows_link = start == at > 0 and words[at - 1] in _LINKS
            head = None if words[last].islower() and (follows_link or tags[last] == Tag.ADVERB) else last
            at = run[-1].end
            yield Phrase(joint, start, at, run if head is None else run[:-1], head)
            joint = at
        else:
            at += 1


def _run(words: Sequence[str], tags: Sequence[int], inside: list[bool], at: int, is_listing: bool) -> Iterator[Member]:
    """A phrase's words from its first. While `is_listing`, as after the "a" of "a raw and", they are adjectives."""
    joint = at
    while at < len(words) and inside[at]:
        end = at + 1 + (at + 1 < len(words) and words[at + 1] in (*POSSESSIVES, "little"))
        yield Member(joint, at, end)
        is_adjective = words[at].islower() and (is_listing or tags[at] in DESCRIBING)
        joint = at = end
        while is_adjective and at < len(words) and words[at] in _SEPARATORS:
            at += 1
        is_listing &= words[at - 1] == ","


def _is_amount(words: Sequence[str], at: int) -> bool:
    return 0 <= at < len(words) - 1 and words[at] in _AMOUNTS and words[at + 1] == "of"


def _is_in_phrase(words: Sequence[str], tags: Sequence[int], at: int) -> bool:
    word, before = words[at], words[at - 1] if at else ","
    if word == TITLE_MARK or is_name(word):
        return True
    if not is_content(word) or word in _LINKS or word in _DETERMINERS or word == "thanks" or _is_amount(words, at):
        return False
    follows_noun = at > 0 and tags[at - 1] in NOUNS and word.endswith("s")  # "the story lacks"
    may_be_verb = (before in _SEPARATORS or before == "to" or follows_noun) and not word.endswith("ing")
    return before not in _BEFORE_VERBS and not (may_be_verb and tags[at] == Tag.VERB)
