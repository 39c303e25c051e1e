"""Which points a sentence should name, and how widely it may say that they are held."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain, zip_longest
from typing import Literal, get_args

import numpy as np

from opinsum.points import Consensus, Finding
from opinsum.points.grouping import Group
from opinsum.points.phrases import VERDICTS
from opinsum.points.quoting import choose_quotes
from opinsum.text.words import is_content, root
from opinsum.writing.wording import listed, without_side

Amount = Literal["few", "some", "many", "most"]
AMOUNTS = get_args(Amount)
SIDE_WORDS = {1: "positive", -1: "negative"}

# The least chance of being right for a name in the sentence, and for the largest on its side, by the point's reviews.
_SURE_NAME, _LIKELY_NAME = {2: 0.85, 3: 0.75, 4: 0.7, 10: 0.55}, {2: 0.75, 3: 0.6, 4: 0.5}
_CONTESTED = 0.7  # a point with more opposition than this cannot lead the sentence
_LEADING, _OPPOSING, _DISPUTED = 3, 2, 2  # points, at most
_WORTH_NAMING = 0.3  # of the largest point on its side
_WORTH_OPPOSING = 0.15  # of the largest point on the other side
_EVEN, _LEAST_DISPUTED = 0.5, 3  # the smaller side of a dispute: its share of the larger, and its reviews
_OTHER_WORDINGS = 1.8  # for each review that makes a point in its name's own words, this many may be said to make it
_LEAST_FOR_VERDICT = 6  # reviews; where fewer share no point, a quotation says more than their side does
_LEAST_TO_LEAD = 4  # reviews
_LEAST_DISSENT = 0.28  # of the reviews
_MOST_EVIDENCE = 8


@dataclass(frozen=True)
class Part:
    """One side of a sentence. Without findings, it says only that most reviews take this side."""

    side: int
    findings: list[Finding]
    amounts: list[Amount]  # of each finding, or of the side alone


@dataclass(frozen=True)
class Plan:
    """The larger side first, and the other if it is large too. With neither, the reviews are mixed.

    `is_led` if the first side may speak for reviewers at large, with no word such as "some". `disputes` are things
    that are about as often praised as faulted.
    """

    parts: list[Part]
    is_led: bool = False
    disputes: dict[str, tuple[Finding, Finding]] = field(default_factory=dict)
    verdicts: Sequence[str] = ()  # quotations for a side that has no findings
    dissent: int = 0  # the other side, if many take it and it has no part

    @property
    def findings(self) -> list[Finding]:
        """Those of the parts."""
        return [finding for part in self.parts for finding in part.findings]

    @property
    def evidence(self) -> list[str]:
        """Each point's best quotation, and more of each if that makes few."""
        findings = [*self.findings, *chain.from_iterable(self.disputes.values())]
        lists = [own for own in (*(finding.point.quotes for finding in findings), self.verdicts) if own]
        quotes = filter(None, chain.from_iterable(zip_longest(*lists)))
        return list(dict.fromkeys(quotes))[: min(max(3, len(lists)), _MOST_EVIDENCE)]

    def finished(self, sentence: str) -> str:
        """A sentence about the parts, with the disputes or the dissent added."""
        if self.disputes:
            return f"{sentence.removesuffix('.')}; opinions differ on the {listed([*self.disputes])}."
        if self.dissent:
            return f"{sentence.removesuffix('.')}, though some reviews are {SIDE_WORDS[self.dissent]}."
        return sentence


def amount_of(finding: Finding, voices: int) -> Amount:
    """Cautious, since some of the reviews that are counted under a point do not quite make it."""
    reviews = min(finding.point.reviews, _OTHER_WORDINGS * finding.name.backing * voices)
    share = reviews / voices
    if share > 0.7 and reviews > 2:
        return "most"
    if (share >= 0.33 and reviews >= 5) or (share >= 0.17 and reviews >= 25):
        return "many"
    return "some" if finding.point.reviews >= min(0.05 * voices, 15) else "few"


def plan(subject: Consensus) -> Plan | None:
    """None if the points cannot speak for the subject."""
    if not subject.is_readable:
        return None
    is_most = 2 * np.count_nonzero(subject.sides == subject.majority) > len(subject.sides)
    majority = subject.majority * bool(is_most)
    if subject.is_argued and not subject.findings:
        return None
    if subject.findings and not subject.findings[0].group.side:
        return None if majority else Plan([_part(0, list(subject.findings), _LEADING, subject.voices)])

    findings, disputes = _settled([finding for finding in subject.findings if finding.name.backing])
    balance = subject.opinions.positive - subject.opinions.negative if subject.opinions else 0
    parts = parts_of(_surely_named(findings), subject.voices, majority, balance / len(subject.sides))
    if not parts and majority and (disputes or subject.voices >= _LEAST_FOR_VERDICT):
        parts = [Part(majority, [], ["most"])]
    if not parts:
        verdicts = [quote for side in (1, -1) for quote in _verdicts(subject, side)[:1]]
        is_mixed = len(verdicts) == 2 and subject.voices >= _LEAST_FOR_VERDICT and not subject.majority
        return Plan([], disputes=disputes, verdicts=verdicts) if disputes or is_mixed else None
    if not parts[0].findings:
        verdicts = _verdicts(subject, majority)
        return Plan(parts, True, disputes, verdicts) if verdicts or disputes or parts[1:] else None
    is_led = bool(majority) and parts[0].findings[0].point.reviews >= _LEAST_TO_LEAD
    # A large side must not go unsaid for want of a common reason.
    other = -parts[0].side
    is_large = np.count_nonzero(subject.sides == other) >= max(_LEAST_DISSENT * len(subject.sides), 2)
    if is_large and len(parts) == 1 and not disputes:
        return Plan(parts, is_led, verdicts=_verdicts(subject, other)[:1], dissent=other)
    return Plan(parts, is_led, disputes)


def _verdicts(subject: Consensus, side: int) -> list[str]:
    """Sentences that plainly take a side, from reviews on that side."""
    read = subject.sample
    clauses = np.flatnonzero((read.clause_sides == side) & (subject.sample_sides[read.review_of_clause] == side))
    merits = (side * read.leanings + 0.3 * read.reading.verdict)[clauses].round(3)
    order = np.argsort(-merits, kind="stable")
    return list(choose_quotes(read, Group(side, [], clauses[order], merits[order]), "", subject.sides))


def _surely_named(findings: list[Finding]) -> list[Finding]:
    """The largest on each side may be less sure."""

    def is_sure(finding: Finding, least: dict[int, float]) -> bool:
        return finding.name.sureness >= min(own for reviews, own in least.items() if reviews <= finding.point.reviews)

    likely = [finding for finding in findings if is_sure(finding, _LIKELY_NAME)]
    largest = {finding.group.side: finding for finding in reversed(likely)}
    return [finding for finding in likely if finding is largest[finding.group.side] or is_sure(finding, _SURE_NAME)]


def _settled(findings: list[Finding]) -> tuple[list[Finding], dict[str, tuple[Finding, Finding]]]:
    """To praise the food and fault the food tells nothing: the smaller side goes, or both, as a dispute."""
    kept = list(findings)
    disputes: dict[str, tuple[Finding, Finding]] = {}
    for larger in findings:
        rivals = [other for other in kept if other.group.side != larger.group.side and _are_on_one_thing(larger, other)]
        if larger not in kept or not rivals:
            continue
        kept = [finding for finding in kept if finding not in rivals]
        if rivals[0].point.reviews >= max(_EVEN * larger.point.reviews, _LEAST_DISPUTED):
            words = set(map(root, larger.name.thing.lower().split()))
            kept = [own for own in kept if not _are_on_one_thing(larger, own) and words.isdisjoint(_things(own))]
            if len(disputes) < _DISPUTED and larger.point.reviews >= _WORTH_NAMING * findings[0].point.reviews:
                disputes.setdefault(larger.name.thing, (larger, rivals[0]))
    return kept, disputes


def _are_on_one_thing(first: Finding, second: Finding) -> bool:
    """Whether they name the same thing, or say only "good" or "poor" of two things of one topic."""
    things = [finding.name.thing for finding in (first, second)]
    if not all(things):
        return False
    are_plain = all(without_side(finding.name.text) == finding.name.thing for finding in (first, second))
    return len({root(thing.split()[-1].lower()) for thing in things}) == 1 or (
        are_plain and first.point.topic == second.point.topic
    )


def parts_of(findings: Sequence[Finding], voices: int, majority: int, balance: float = 0.0) -> list[Part]:
    """`majority` is the side of most reviews, or 0. `balance` is the share of positive ones less that of negative."""
    if not findings:
        return []
    by_side = {side: [finding for finding in findings if finding.group.side == side] for side in (1, -1)}
    weight = {side: sum(finding.point.reviews for finding in by_side[side][:_LEADING]) for side in (1, -1)}
    side = majority or (1 if weight[1] * (1 + 2 * balance) > weight[-1] * (1 - 2 * balance) else -1)
    leading, opposing = [own for own in by_side[side] if own.name.opposition <= _CONTESTED], by_side[-side]
    if not leading and not opposing:
        return []
    if majority and (not leading or weight[side] < 0.5 * weight[-side]):
        return [Part(side, [], ["most"]), _part(-side, opposing, _OPPOSING, voices)]
    if not leading:
        return [_part(-side, opposing, _LEADING, voices)]
    parts = [_part(side, leading, _LEADING, voices)]
    if opposing and opposing[0].point.reviews >= _WORTH_OPPOSING * leading[0].point.reviews:
        parts.append(_part(-side, opposing, _OPPOSING, voices))
    return parts


def _part(side: int, findings: list[Finding], most: int, voices: int) -> Part:
    """The largest points, of different topics and about different things."""
    chosen: list[Finding] = []
    for finding in findings:
        is_new = not side or all(
            finding.point.topic != other.point.topic and _things(finding).isdisjoint(_things(other)) for other in chosen
        )
        if len(chosen) < most and is_new and finding.point.reviews >= _WORTH_NAMING * findings[0].point.reviews:
            chosen.append(finding)
    return Part(side, chosen, [amount_of(finding, voices) for finding in chosen])


def _things(finding: Finding) -> set[str]:
    return {root(word) for word in finding.point.text.lower().split() if is_content(word) and word not in VERDICTS}
