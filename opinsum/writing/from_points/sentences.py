"""The sentence for each plan: the network writes its frame, and the names go into that."""

import zlib
from collections.abc import Iterator, Sequence
from itertools import pairwise

from opinsum.points import Finding
from opinsum.text.rendering import render
from opinsum.writing.from_points import sources
from opinsum.writing.from_points.grammar import BLAME, PEOPLE, PRAISE, SUBJECT, Outline, follows, name_mark
from opinsum.writing.from_points.network import Hypothesis, PointNetwork
from opinsum.writing.plan import AMOUNTS, Plan
from opinsum.writing.protocol import MOST_WORDS
from opinsum.writing.wording import noun_kind, tidied, without_side

_BEAM, _LONGEST = 8, 36
_AS_GOOD = 0.06  # in log-probability a word
_PEOPLE_OF = {
    "guests": "hotel apartment",
    "users": "app tablet phone laptop device",
    "players": "game",
    "readers": "book",
    "owners": "car vehicle truck",
    "passengers": "airline flight",
    "diners": "restaurant",
}
_WORKPLACE = ("pay", "benefits", "colleagues", "career", "culture", "management")
_OWNERS, _JOINTS = frozenset({"the", "its", "'s"}), frozenset({",", "and"})


def write_sentences(network: PointNetwork, plans: Sequence[tuple[Plan, str]]) -> Iterator[str]:
    """Each plan comes with what its reviews call their subject. "" where no hypothesis follows the plan."""
    outlines = [Outline.of(plan, bool(noun)) for plan, noun in plans]
    distinct = sorted(set(outlines))
    beams = network.generate([sources.sentence(outline) for outline in distinct], _BEAM, _LONGEST)
    frames = {outline: _best_frames(beam, outline) for outline, beam in zip(distinct, beams, strict=True)}
    for (plan, noun), outline in zip(plans, outlines, strict=True):
        texts = [_filled(frame, plan, noun) for frame in frames[outline]]
        texts = [text for text in texts if len(text.split()) <= MOST_WORDS]
        yield min(texts, key=lambda text: zlib.crc32(text.encode(errors="replace")), default="")  # for variety


def _best_frames(beam: list[Hypothesis], outline: Outline) -> list[list[str]]:
    passed = []
    for words, score in beam:
        passed += [(score / (len(words) + 1), way) for way in _ways(words) if follows(way, outline)][:1]
    return [words for merit, words in passed if merit >= max(passed)[0] - _AS_GOOD]


def _ways(words: list[str]) -> Iterator[list[str]]:
    """A hypothesis; then with "some" for "others"; then also with no first amount, and with "some"."""
    yield words
    plain = [
        "some" if word == "others" else word
        for before, word in pairwise(["", *words])
        if word != "others" or before not in AMOUNTS
    ]
    yield plain
    rest = plain[1:] if plain[1:2] == [PEOPLE] else plain
    yield from (rest, ["some", *rest])


def _filled(frame: list[str], plan: Plan, subject_noun: str) -> str:
    findings = {name_mark(number): finding for number, finding in enumerate(plan.findings)}
    marks = {SUBJECT: subject_noun, PEOPLE: _people(subject_noun, plan.findings)}
    words: list[str] = []
    for place, word in enumerate(frame):
        if word not in findings:
            words.append(marks.get(word, word))
        elif findings[word].name.form == "noun":
            before = [own for own in frame[:place] if own not in findings and own not in _JOINTS]
            words += _noun_phrase(findings[word].name.text, before).split()
        else:
            words += findings[word].name.text.split()
    return plan.finished(tidied(render(words, "")))


def _noun_phrase(name: str, before: list[str]) -> str:
    """`before` is the frame up to the list in which the name stands."""
    verb = [word for word in before if word not in _OWNERS and word != SUBJECT][-2:]
    is_sided = not (PRAISE | BLAME).isdisjoint(verb if verb[-1:] in (["about"], ["for"], ["with"]) else verb[-1:])
    short = without_side(name) if is_sided else name
    if before and before[-1] in _OWNERS:
        return short
    if is_sided and name.startswith("problems with "):
        return f"the {short}"
    if noun_kind(name) != "singular":
        return name
    return f"a {name}" if before and before[-1] in ("has", "with") and not is_sided else f"the {short}"


def _people(subject_noun: str, findings: list[Finding]) -> str:
    """What to call the reviewers. The network's guess would be a claim that nothing backs."""
    if sum(finding.point.topic in _WORKPLACE for finding in findings) > 1:
        return "employees"
    return next((people for people, nouns in _PEOPLE_OF.items() if subject_noun in nouns.split()), "reviewers")
