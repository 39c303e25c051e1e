"""The sentences that the network may write about a plan. It writes a mark for each name, so it cannot alter one."""

import re
from itertools import groupby
from typing import NamedTuple

from opinsum.writing.plan import AMOUNTS, Amount, Plan
from opinsum.writing.wording import noun_kind

SUBJECT, PEOPLE = "<subject>", "<people>"


class Slot(NamedTuple):
    """A point without its name. The form "bare" is that of a noun phrase that takes no article, such as "no ads"."""

    side: int
    form: str
    amount: Amount


class Outline(NamedTuple):
    """A plan without its names. A side with no slots is that of most reviews. See `Plan` for `is_led`."""

    sides: tuple[int, ...]
    slots: tuple[Slot, ...]
    is_led: bool
    has_subject: bool

    @classmethod
    def of(cls, plan: Plan, has_subject: bool) -> "Outline":
        slots = [
            Slot(part.side, "bare" if name.form == "noun" and noun_kind(name.text) == "bare" else name.form, amount)
            for part in plan.parts
            for name, amount in zip([finding.name for finding in part.findings], part.amounts, strict=False)
        ]
        return cls(tuple(part.side for part in plan.parts), tuple(slots), plan.is_led, has_subject)


def name_mark(number: int) -> str:
    return f"<name-{number}>"


PRAISE = frozenset("praise praised love like appreciate happy pleased positive".split())  # noqa: SIM905
BLAME = frozenset(
    "complain complaints criticize criticism dislike fault unhappy disappointed frustrated negative".split()  # noqa: SIM905
)
_TURNS = frozenset({"but", "though", "although", "while", "yet"})


def _listed(item: str) -> str:
    return f"(?:{item})(?:(?: , (?:{item}))*(?: ,)? and (?:{item}))?"


# A capital letter stands for a name of that form, the Subject or the People.
_IT = "(?:it|the S)"
_NOUNS = _listed("(?:the S 's |its |the )?N|B")
_FAVOUR = "(?:praise|love|like|appreciate|criticize|dislike|fault)"
_MOOD = "are (?:happy|pleased|positive|unhappy|disappointed|frustrated|negative)"
_PREDICATE = "|".join(
    [
        f"(?:{_FAVOUR}|complain about|{_MOOD} with|mention|note|report|cite) {_NOUNS}",
        f"{_FAVOUR} {_IT} for {_NOUNS}",
        f"(?:find|call|consider) {_IT} {_listed('A')}(?: , with {_listed('N|B')})?",
        f"say {_IT} " + _listed(f"V|is {_listed('A')}|has {_listed('N|B')}"),
        f"{_FAVOUR} {_IT}|{_MOOD}(?: (?:with|about) {_IT})?",
    ]
)
_CLAUSE = "|".join(
    [
        f"(?:(?:most|many|some|a few)(?: P| others)?|P|others) {_listed(_PREDICATE)}",
        f"the S (?:is praised|(?:wins|earns|draws) (?:praise|complaints|criticism)) (?:for|about) {_NOUNS}",
        "[NB](?: , [NB])*(?: ,)? and [NB] (?:win|earn|draw) (?:praise|complaints|criticism)",
    ]
)
_SIDE = f"(?:{_CLAUSE})(?:(?: ,)? and (?:{_CLAUSE}))?"
_ONE_SIDE = re.compile(rf"(?!.*\b([a-z]{{3,}}) (?:the )?[NB] and \1\b){_SIDE}")  # not "report N and report N"


def follows(words: list[str], outline: Outline) -> bool:
    """Whether a sentence is grammatical, and names every point once, on its side, as held no more widely than it is."""
    slots = {name_mark(number): slot for number, slot in enumerate(outline.slots)}
    if words[-1:] != ["."] or sorted(word for word in words if word.startswith("<name")) != sorted(slots):
        return False
    if words.count(SUBJECT) > outline.has_subject or words.count(PEOPLE) > 1:
        return False
    if words[0] in (*AMOUNTS, "a") and PEOPLE not in words[:3]:  # "Many" must say many of whom
        return False
    if "others" in words and words[0] not in ("some", "many", "a"):
        return False
    letters = {mark: slot.form[0].upper() for mark, slot in slots.items()} | {SUBJECT: "S", PEOPLE: "P"}
    stretches = _by_side(words[:-1])
    return len(stretches) == len(outline.sides) and all(
        _ONE_SIDE.fullmatch(" ".join(letters.get(word, word) for word in stretch))
        and _speaks_for(stretch, side, slots, is_first=place == 0, is_led=outline.is_led)
        for place, (stretch, side) in enumerate(zip(stretches, outline.sides, strict=True))
    )


def _by_side(words: list[str]) -> list[list[str]]:
    """The sentence cut where it turns from one side to the other, the main side first."""
    if words and words[0] in ("although", "though", "while") and "," in words:  # "Although some ..., most ..."
        comma = words.index(",")
        return [words[comma + 1 :], words[1:comma]] if _TURNS.isdisjoint(words[1:]) and PEOPLE in words[:comma] else []
    runs = [list(run) for is_turn, run in groupby(words, _TURNS.__contains__) if not is_turn]
    is_whole = bool(words) and words[0] not in _TURNS and words[-1] not in _TURNS
    return [run[:-1] if run[-1] == "," and run is not runs[-1] else run for run in runs] if is_whole else []


def _speaks_for(words: list[str], side: int, slots: dict[str, Slot], is_first: bool, is_led: bool) -> bool:
    """With no word such as "many", a clause claims as much as "some" does. Only a leading side may go without one."""
    if not (BLAME | {"report", "cite"} if side > 0 else PRAISE).isdisjoint(words):
        return False
    if not any(word in slots for word in words):
        return words[0] == "most" and all(slot.side != side for slot in slots.values())
    if is_first and is_led:
        if words[0] == "some":
            return False
    elif words[0] not in (*AMOUNTS, "a", "others"):
        return False
    claimed = AMOUNTS.index("some")
    for before, word in zip(["", *words], words, strict=False):
        if word in AMOUNTS:
            claimed = AMOUNTS.index(word)
        elif word == "others" and before not in AMOUNTS:
            claimed = AMOUNTS.index("some")
        elif word in slots and (slots[word].side != side or claimed > AMOUNTS.index(slots[word].amount)):
            return False
    return True
