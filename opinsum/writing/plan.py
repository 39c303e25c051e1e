"""Which points a sentence should name, and how widely it may say that they are held."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import Literal

import numpy as np

from opinsum.points import Consensus, Finding
from opinsum.points.phrases import VERDICTS
from opinsum.text.words import is_content, root

Amount = Literal["most", "many", "some", "few"]

_LEADING, _OPPOSING = 3, 2  # points of a side, at most
_WORTH_NAMING = 0.3  # of the largest point on its side
_WORTH_OPPOSING = 0.15  # of the largest point on the other side
_MANY_REVIEWS, _FIRM = 5, (0.77, 0.66)  # the mean likeness asked of a point of two reviews, and of a few more
_MOST_EVIDENCE = 8


@dataclass(frozen=True)
class Part:
    """One side of a sentence. Without findings, it says only that most reviews take this side."""

    side: int
    findings: list[Finding]
    amounts: list[Amount]  # of each finding, or of the side alone


def amount_of(reviews: int, voices: int) -> Amount:
    """Cautious, since some of the reviews that are counted under a point do not quite make it."""
    share = reviews / voices
    if share > 0.7 and reviews > 2:
        return "most"
    if (share >= 0.33 and reviews >= 5) or (share >= 0.17 and reviews >= 25):
        return "many"
    return "some" if share >= 0.05 or reviews >= 15 else "few"


def plan(subject: Consensus) -> list[Part]:
    """The larger side first, and the other if it is large too. Empty if the points cannot speak for the subject."""
    if not subject.is_readable:
        return []
    balance = subject.opinions.positive - subject.opinions.negative if subject.opinions else 0
    is_most = 2 * np.count_nonzero(subject.sides == subject.majority) > len(subject.sides)
    telling = [finding for finding in subject.findings if _is_telling(finding, subject.sample.subject_noun)]
    return parts_of(
        telling or subject.findings[:1], subject.voices, subject.majority * bool(is_most), balance / len(subject.sides)
    )


def _is_telling(finding: Finding, subject_noun: str) -> bool:
    """Whether a point's name says more than "great dress", and its few reviews really say the same."""
    words = {root(word) for word in finding.point.text.split() if word not in VERDICTS}
    is_firm = (
        finding.point.reviews >= _MANY_REVIEWS or finding.group.likeness.mean() >= _FIRM[finding.point.reviews > 2]
    )
    return not finding.group.side or (bool(words - {root(subject_noun)}) and bool(is_firm))


def parts_of(findings: Sequence[Finding], voices: int, majority: int, balance: float = 0.0) -> list[Part]:
    """`majority` is the side of most reviews, or 0. `balance` is the share of positive ones less that of negative."""
    by_side = {side: [finding for finding in findings if finding.group.side == side] for side in (1, -1, 0)}
    if not findings or by_side[0]:
        return [_part(0, by_side[0], _LEADING, voices)] if findings and not majority else []
    weight = {side: sum(finding.point.reviews for finding in by_side[side][:_LEADING]) for side in (1, -1)}
    side = majority or (1 if weight[1] * (1 + 2 * balance) > weight[-1] * (1 - 2 * balance) else -1)
    leading, opposing = by_side[side], by_side[-side]
    if majority and weight[side] < 0.5 * weight[-side]:
        return [Part(side, [], ["most"]), _part(-side, opposing, _OPPOSING, voices)]
    if not leading:
        return [_part(-side, opposing, _LEADING, voices)]
    parts = [_part(side, leading, _LEADING, voices)]
    # "Praise the food, though some fault the food" tells nothing, unless the two sides are nearly even.
    named = {root(word) for finding in parts[0].findings for word in finding.point.text.split()}
    opposing = [
        finding
        for finding in opposing
        if 2 * finding.point.reviews >= leading[0].point.reviews
        or not named.issuperset(root(word) for word in finding.point.text.split() if word not in VERDICTS)
    ]
    if opposing and opposing[0].point.reviews >= _WORTH_OPPOSING * leading[0].point.reviews:
        parts.append(_part(-side, opposing, _OPPOSING, voices))
    return parts


def _part(side: int, findings: list[Finding], most: int, voices: int) -> Part:
    """The largest points, of different topics and about different things."""
    chosen: list[Finding] = []
    for finding in findings:
        is_new = not side or all(_kinds(finding).isdisjoint(_kinds(other)) for other in chosen)
        if len(chosen) < most and is_new and finding.point.reviews >= _WORTH_NAMING * findings[0].point.reviews:
            chosen.append(finding)
    return Part(side, chosen, [amount_of(finding.point.reviews, voices) for finding in chosen])


def _kinds(finding: Finding) -> set[str]:
    words = [word for word in finding.point.text.split() if is_content(word) and word not in VERDICTS]
    return {f"topic {finding.point.topic or finding.point.text}", *map(root, words)}


def evidence_for(findings: list[Finding]) -> list[str]:
    """Each point's best quotation, and more of each if that makes few."""
    quotes = filter(None, chain.from_iterable(zip_longest(*(finding.point.quotes for finding in findings))))
    return list(dict.fromkeys(quotes))[: min(max(3, len(findings)), _MOST_EVIDENCE)]
