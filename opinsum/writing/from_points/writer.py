"""Names for a subject's points, and its sentence from those names."""

import re
from collections.abc import Iterator, Sequence

from opinsum.points import Consensus, Finding
from opinsum.points.grouping import Group
from opinsum.points.naming import Name, name_by_rule
from opinsum.text.rendering import render
from opinsum.writing.from_points import sources
from opinsum.writing.from_points.claims import best_claims
from opinsum.writing.from_points.faithful import PEOPLE, follows_plan
from opinsum.writing.from_points.names import name_opinions
from opinsum.writing.from_points.network import Hypothesis, PointNetwork
from opinsum.writing.plan import evidence_for, plan
from opinsum.writing.protocol import Written

_PEOPLE_OF = {
    "guests": "hotel stay apartment",
    "users": "app tablet phone laptop device",
    "players": "game",
    "readers": "book",
    "owners": "car vehicle truck",
    "passengers": "airline flight",
    "diners": "restaurant",
}
_UNCOUNTED = """service support quality food pay management value communication life performance staff money
    delivery information sound noise mileage economy balance growth coverage""".split()  # noqa: SIM905
_WORKPLACE = ("pay", "benefits", "colleagues", "career", "culture", "management")
_ONE_CLAIM = 25  # so few sentences of argument make one claim, and not a list of them


class PointWriter:
    def __init__(self, network: PointNetwork) -> None:
        self.network = network

    def name_points(self, subjects: Sequence[Consensus]) -> list[Consensus]:
        """The subjects with their findings."""
        groups = [(subject, group) for subject in subjects for group in subject.groups]
        opinions = iter(
            name_opinions(self.network, [(subject.sample, group) for subject, group in groups if group.side])
        )
        argued = [(subject.sample, group.clauses) for subject, group in groups if subject.is_argued]
        claims = iter(best_claims(self.network, argued))

        def name(subject: Consensus, group: Group) -> Name | None:
            if group.side:
                return next(opinions)
            claim = next(claims) if subject.is_argued else None
            return Name(claim.text, "statement") if claim else name_by_rule(subject.sample, group)

        return [subject.named([name(subject, group) for group in subject.groups]) for subject in subjects]

    def write(self, subjects: Sequence[Consensus]) -> list[Written | None]:
        written = dict(self._sentences(subjects)) | dict(self._claims(subjects))
        return [written.get(place) for place in range(len(subjects))]

    def _sentences(self, subjects: Sequence[Consensus]) -> Iterator[tuple[int, Written]]:
        plans = {place: parts for place, subject in enumerate(subjects) if (parts := plan(subject)) and parts[0].side}
        inputs = [sources.sentence(parts, subjects[place].sample.subject_noun) for place, parts in plans.items()]
        for (place, parts), beam in zip(plans.items(), self.network.generate(inputs, 8, 44), strict=True):
            noun = subjects[place].sample.subject_noun
            if words := next((words for words, _ in _by_mean(beam) if follows_plan(words, parts, noun)), None):
                findings = [finding for part in parts for finding in part.findings]
                named = {word for finding in findings for word in finding.point.text.split()}
                people = _people(noun, findings)
                words = [people if word in PEOPLE - named else word for word in words]
                yield place, Written(render(_with_articles(words, findings), ""), "abstractive", evidence_for(findings))

    def _claims(self, subjects: Sequence[Consensus]) -> Iterator[tuple[int, Written]]:
        few = {
            place: subject.sample
            for place, subject in enumerate(subjects)
            if subject.is_argued and subject.is_readable and 0 < len(subject.sample.sentences) <= _ONE_CLAIM
        }
        claims = best_claims(self.network, [(read, read.clauses.first_clauses[:-1]) for read in few.values()])
        for place, claim in zip(few, claims, strict=True):
            if claim:
                yield place, Written(f"{claim.text[0].upper()}{claim.text[1:]}.", "abstractive", claim.evidence)


def _people(subject_noun: str, findings: list[Finding]) -> str:
    """What to call the reviewers. The network's guess would be a claim that nothing backs."""
    if sum(finding.point.topic in _WORKPLACE for finding in findings) > 1:
        return "employees"
    return next((people for people, nouns in _PEOPLE_OF.items() if subject_noun in nouns.split()), "reviewers")


def _with_articles(words: list[str], findings: list[Finding]) -> list[str]:
    """The network cannot know that an unfamiliar noun needs an article: "report the stiff lid"."""
    text = f" {' '.join(words)} "
    for name in (finding.point.text for finding in findings if finding.form == "noun"):
        if name[-1] != "s" and name.split()[0] not in ("no", "too", "not") and name.split()[-1] not in _UNCOUNTED:
            text = re.sub(rf" (about|report|cite|note|mention) (?={re.escape(name)} )", r" \1 the ", text)
    return text.split()


def _by_mean(beam: list[Hypothesis]) -> list[Hypothesis]:
    return sorted(beam, key=lambda hypothesis: -hypothesis.log_probability / (len(hypothesis.words) + 1))
