"""A sentence put together by rule from the names of the largest points."""

import re
from collections.abc import Sequence
from dataclasses import replace

from opinsum.points import Consensus
from opinsum.writing.plan import AMOUNTS, SIDE_WORDS, Part, plan
from opinsum.writing.protocol import MOST_WORDS, Written
from opinsum.writing.wording import listed, tidied, without_side

_LEADERS = {"most": "Most reviewers", "many": "Many reviewers", "some": "Reviewers", "few": "A few reviewers"}
_OPPONENTS = {"most": "but most", "many": "but many", "some": "though some", "few": "though a few"}
_FRAMES = {"adjective": "find it {}", "verb": "say it {}", "clause": "say the {}"}
_NOT_COUNTED = re.compile(r"^(?:(too (?:many|much))|no|not enough|few) ")


class ComposedWriter:
    def write(self, subjects: Sequence[Consensus]) -> list[Written | None]:
        return [_write(subject) for subject in subjects]


def _write(subject: Consensus) -> Written | None:
    planned = plan(subject)
    if not planned:
        return None
    parts = list(planned.parts)
    if not parts:
        text = f"Opinions differ on the {listed([*planned.disputes])}." if planned.disputes else "Reviews are mixed."
        return Written(text, "composed", planned.evidence)
    while len((text := planned.finished(_sentence(parts, subject.is_argued))).split()) > MOST_WORDS:
        longest = max(range(len(parts)), key=lambda place: len(parts[place].findings))
        if len(parts[longest].findings) <= 1:
            return None
        part = parts[longest]
        parts[longest] = Part(part.side, part.findings[:-1], part.amounts[:-1])
    return Written(text, "composed", replace(planned, parts=parts).evidence)


def _sentence(parts: list[Part], is_argued: bool) -> str:
    leading, *opposing = parts
    names = [finding.point.text for finding in leading.findings]
    if is_argued:
        opening = "The main argument is" if len(names) == 1 else "The main arguments are"
        return f"{opening} {listed([f'that {name}' for name in names])}."
    if not leading.side:
        opening = "The commonest answer is" if len(names) == 1 else "The commonest answers are"
        return f"{opening} {listed([f'“{name}”' for name in names])}."
    clauses = [f"{_LEADERS[min(leading.amounts, key=AMOUNTS.index)]} {_predicate(leading)}"]
    clauses += [f"{_OPPONENTS[min(part.amounts, key=AMOUNTS.index)]} {_predicate(part)}" for part in opposing]
    return tidied(", ".join(clauses) + ".")


def _predicate(part: Part) -> str:
    if not part.findings:
        return f"are {SIDE_WORDS[part.side]}"
    by_form: dict[str, list[str]] = {}
    for finding in part.findings:
        by_form.setdefault(finding.name.form, []).append(
            _as_object(finding.point.text) if finding.name.form == "noun" else finding.point.text
        )
    frames = _FRAMES | {"noun": "praise the {}" if part.side > 0 else "complain about the {}"}
    return listed([frames[form].format(listed(names)) for form, names in by_form.items()])


def _as_object(name: str) -> str:
    """The name as it can follow "praise the" or "complain about the", which already give its side."""
    return _NOT_COUNTED.sub(lambda found: "excess of " if found[1] else "lack of ", without_side(name))
