"""Whether the network's words say what its input says, and no more."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from opinsum.points.phrases import DESCRIBING
from opinsum.text.words import NEGATIONS, STOP_WORDS, is_content, root
from opinsum.writing.from_points.excerpts import Word
from opinsum.writing.plan import Part
from opinsum.writing.protocol import MOST_WORDS


def _roots(words: str) -> frozenset[str]:
    return frozenset(map(root, words.split()))


_LEAST_SHARE = 0.12  # of a point's remarks, for a word of its name
_PRAISE = _roots("praise love like enjoy appreciate value happy pleased positive")
_BLAME = _roots("complain complaints criticize criticism dislike fault unhappy disappointed frustrated negative")
PEOPLE = {"reviewers", "customers", "users", "guests", "visitors", "passengers", "players", "readers", "owners"}
PEOPLE |= {"employees", "diners"}
_FRAME = _roots("find found say said call consider mention note report cite describe win earn draw") | {
    *map(root, PEOPLE)
}
FRAME_ROOTS = _PRAISE | _BLAME | _FRAME
_ANY_TARGET = frozenset({"good", "great", "poor"})
_DENIALS = NEGATIONS | {"lack"}
_WANTS = _roots("lack limited enough missing need wish free")
_LAST_FUNCTION_WORDS = frozenset({"well", "up", "down", "off", "out", "enough", "in", "many"})
_TAKE_NOUNS = _PRAISE | _BLAME | _roots("with for about has have report cite note mention")
_TAKE_ADJECTIVES = _roots("find call consider describe is are")
_VERBS = _TAKE_NOUNS | _TAKE_ADJECTIVES | {"say"}
_TURNS = frozenset({"but", "though", "although", "while", "yet", "despite", ";"})
_PAUSES = frozenset({",", "and", "with", "."})
_PLURALS = frozenset({"staff", "crew", "people", "they", "and", "most", "many", "some", "few"})
# "Many say it leaks, is loud and some ...": the list's last "and" was taken by the next clause.
_BROKEN_LIST = re.compile(r", (?!but|though|while|yet|most|many|some)(?:(?!and )\w+ )+and (?:most|many|some|a few)\b")
_AMOUNTS = {"few": 0, "some": 1, "others": 1, "many": 2, "most": 3}
_LIMITS = NEGATIONS | {"too", "enough", "few", "less"}  # function words that change what is said


class _Planned(NamedTuple):
    roots: frozenset[str]
    side: int
    amount: int
    form: str
    name: list[str]


def is_borne_out(
    name: list[str], remarks: list[list[Word]], shares: dict[str, float], spare: set[str], pairs: Collection[str]
) -> bool:
    """A whole phrase. Its words are general or usual in the remarks, and it joins none that nobody has joined."""
    roots = [root(word) for word in name]
    if not any(map(is_content, name)) or len(set(roots)) < len(roots) or any(word[0] == "<" for word in name):
        return False
    if name[-1] in STOP_WORDS - _LAST_FUNCTION_WORDS:
        return False
    least = max(_LEAST_SHARE, 1.5 / len(remarks) if len(remarks) > 3 else 0)  # one voice in four or more is too few
    if not all(own in spare or shares.get(own, 0) >= least for own in roots):
        return False
    if name[0] not in _DENIALS and any(_is_mostly_denied(word, remarks) for word in name[:-1] or name):
        return False
    if name[0] in _DENIALS and sum(_denies(remark, roots[-1]) for remark in remarks) < _LEAST_SHARE * len(remarks):
        return False
    return all(f"{first} {second}" in pairs or _are_joined(first, second, remarks) for first, second in pairwise(name))


def _is_mostly_denied(adjective: str, remarks: list[list[Word]]) -> bool:
    uses = [
        word.is_negated for remark in remarks for word in remark if word.text == adjective and word.tag in DESCRIBING
    ]
    return 2 * sum(uses) >= len(uses) > 0


def _denies(remark: list[Word], thing: str) -> bool:
    return any(root(word.text) in _WANTS or (word.is_negated and root(word.text) == thing) for word in remark)


def _are_joined(first: str, second: str, remarks: list[list[Word]]) -> bool:
    """Whether a remark has the two words in a row, or says the first of the second. Any target may be good or poor."""
    for remark in remarks:
        targets = {root(word.text) for word in remark if word.is_target}
        said = {word.text for word in remark if word.is_opinion and word.tag in DESCRIBING and not word.is_negated}
        if (
            (root(second) in targets and (first in said or first in _ANY_TARGET))
            or (second == "problems" and root(first) in targets and not first.endswith("s"))
            or (first, second) in pairwise(word.text for word in remark)
        ):
            return True
    return False


def follows_plan(words: list[str], parts: Sequence[Part], subject_noun: str) -> bool:
    """Every point is named once, with its own words alone, on its side, and as held no more widely than it is."""
    if len(words) > MOST_WORDS or words[-1] != "." or any(word[0] == "<" for word in words):
        return False
    planned = Counter(root(word) for part in parts for finding in part.findings for word in finding.point.text.split())
    written = Counter(root(word) for word in words if is_content(word) and root(word) not in FRAME_ROOTS)
    if any(count > max(planned[own], 1) for own, count in written.items()):
        return False
    if any(verb == "are" and noun[-1] != "s" and noun not in _PLURALS for noun, verb in pairwise(words)):
        return False
    if _BROKEN_LIST.search(" ".join(words)):
        return False
    unnamed = [
        _Planned(_meaning(phrase), part.side, _AMOUNTS[amount], finding.form, phrase)
        for part in parts
        for finding, amount in zip(part.findings, part.amounts, strict=False)
        for _, phrase in _phrases(finding.point.text.lower().split())
        if _meaning(phrase) - _ANY_TARGET
    ]
    general = FRAME_ROOTS | {root(subject_noun)}
    sides, amount = [], _AMOUNTS["some"]
    for stretch in _stretches(words):
        taken: set[int] = set()
        verbs: list[str] = []
        for before, phrase in _phrases(stretch):
            said = [word for last, word in pairwise(["", *phrase]) if word in _AMOUNTS and last != "too"]
            amount = _AMOUNTS[said[0]] if said else amount
            used = _meaning([word for word in phrase if word not in said])
            point = next(
                (point for point in unnamed if point.roots - _ANY_TARGET <= used <= point.roots | general), None
            )
            cues = used - point.roots if point else used
            verbs += [
                own for own in map(root, [before, *phrase]) if own in _VERBS and not (point and own in point.roots)
            ]
            taken |= {side for side, own in ((1, _PRAISE), (-1, _BLAME)) if cues & own}
            if point and amount <= point.amount and (taken or point.roots <= used) and _fits(point, verbs, phrase):
                unnamed.remove(point)
                taken.add(point.side)
            elif point or not used <= general:
                return False
        sides.append(sorted(taken))
    return not unnamed and sorted(sides) == sorted([part.side] for part in parts)


def _fits(point: _Planned, verbs: list[str], phrase: list[str]) -> bool:
    """Whether a point's name can follow the verbs so far: not "find it quiet and good sound"."""
    if point.form == "noun":
        is_turned_round = len(point.name) > 1 and phrase[-1] == point.name[0] and "the" in phrase
        is_stranded = "has" in phrase and verbs[0] in ("find", "call")
        takes_it = not verbs or verbs[-1] in _TAKE_NOUNS or is_turned_round or "a" in phrase or "an" in phrase
        return takes_it and not is_stranded
    if point.form == "verb":
        return not verbs or (verbs[-1] not in _TAKE_NOUNS and "say" in verbs and "is" not in phrase)
    return bool(verbs) and verbs[-1] in _TAKE_ADJECTIVES


def _stretches(words: list[str]) -> list[list[str]]:
    """The sentence cut where it turns from one side to the other."""
    if words[0] in _TURNS:  # "Although some ..., most ..."
        commas = [place for place, word in enumerate(words) if word == ","]
        return [words[1 : commas[0]], words[commas[0] :]] if commas else []
    return [list(run) for is_turn, run in groupby(words, _TURNS.__contains__) if not is_turn]


def _phrases(words: list[str]) -> Iterator[tuple[str, list[str]]]:
    """Each with the pause before it."""
    before = ""
    for is_pause, run in groupby(words, _PAUSES.__contains__):
        phrase = list(run)
        if not is_pause:
            yield before, phrase
        before = phrase[-1]


def _meaning(phrase: list[str]) -> frozenset[str]:
    return frozenset(root(word) for word in phrase if is_content(word) or word in _LIMITS)
