"""Names for a subject's points, and its sentence from those names."""

from collections.abc import Iterator, Sequence

from opinsum.points import Consensus
from opinsum.points.grouping import Group
from opinsum.points.naming import Name, name_by_rule
from opinsum.writing.from_points.claims import best_claims
from opinsum.writing.from_points.names import name_opinions
from opinsum.writing.from_points.network import PointNetwork
from opinsum.writing.from_points.sentences import write_sentences
from opinsum.writing.from_points.subject_names import spoken_name
from opinsum.writing.plan import Plan, plan
from opinsum.writing.protocol import Written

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
        plans = {place: own for place, subject in enumerate(subjects) if (own := plan(subject)) and _is_taught(own)}
        texts = write_sentences(self.network, [(own, spoken_name(subjects[n].sample)) for n, own in plans.items()])
        for (place, own), text in zip(plans.items(), texts, strict=True):
            if text:
                yield place, Written(text, "abstractive", own.evidence)

    def _claims(self, subjects: Sequence[Consensus]) -> Iterator[tuple[int, Written]]:
        few = {
            place: subject.sample
            for place, subject in enumerate(subjects)
            if subject.is_argued and subject.is_readable and 0 < len(subject.sample.sentences) <= _ONE_CLAIM
        }
        motions = [subjects[place].cluster.heading or subjects[place].cluster.title for place in few]
        claims = best_claims(self.network, [(read, read.clauses.first_clauses[:-1]) for read in few.values()], motions)
        for place, claim in zip(few, claims, strict=True):
            if claim:
                yield place, Written(f"{claim.text[0].upper()}{claim.text[1:]}.", "abstractive", claim.evidence)


def _is_taught(planned: Plan) -> bool:
    """Whether the network has learned to write of such a plan."""
    forms = {finding.name.form for finding in planned.findings}
    return bool(planned.parts) and forms <= {"noun", "adjective", "verb"}
