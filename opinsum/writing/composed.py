"""A sentence put together by rule from the names of the largest points."""

import re
from collections.abc import Sequence

from opinsum.points import Consensus
from opinsum.writing.plan import Part, evidence_for, plan
from opinsum.writing.protocol import MOST_WORDS, Written

_LEADERS = {"most": "Most reviewers", "many": "Many reviewers", "some": "Reviewers", "few": "A few reviewers"}
_OPPONENTS = {"most": "but most", "many": "but many", "some": "though some", "few": "though a few"}
_FRAMES = {"adjective": "find it {}", "verb": "say it {}", "clause": "say the {}"}
_SIDE_ALONE = re.compile(r"^(?:good|great|poor|bad|problems with(?: the)?) (?!for |to |value)")
_NOT_COUNTED = re.compile(r"^(?:(too (?:many|much))|no|not enough|few) ")


class ComposedWriter:
    def write(self, subjects: Sequence[Consensus]) -> list[Written | None]:
        return [_write(subject) for subject in subjects]


def _write(subject: Consensus) -> Written | None:
    parts = plan(subject)
    if not parts:
        return None
    while len((text := _sentence(parts, subject.is_argued)).split()) > MOST_WORDS:
        longest = max(range(len(parts)), key=lambda place: len(parts[place].findings))
        if len(parts[longest].findings) == 1:
            return None
        part = parts[longest]
        parts[longest] = Part(part.side, part.findings[:-1], part.amounts[:-1])
    return Written(text, "composed", evidence_for([finding for part in parts for finding in part.findings]))


def _sentence(parts: list[Part], is_argued: bool) -> str:
    leading, *opposing = parts
    names = [finding.point.text for finding in leading.findings]
    if is_argued:
        opening = "The main argument is" if len(names) == 1 else "The main arguments are"
        return f"{opening} {_listed([f'that {name}' for name in names])}."
    if not leading.side:
        opening = "The commonest answer is" if len(names) == 1 else "The commonest answers are"
        return f"{opening} {_listed([f'“{name}”' for name in names])}."
    clauses = [f"{_LEADERS[leading.amounts[-1]]} {_predicate(leading)}"]
    clauses += [f"{_OPPONENTS[part.amounts[-1]]} {_predicate(part)}" for part in opposing]
    return ", ".join(clauses) + "."


def _predicate(part: Part) -> str:
    if not part.findings:
        return "are positive" if part.side > 0 else "are negative"
    by_form: dict[str, list[str]] = {}
    for finding in part.findings:
        by_form.setdefault(finding.form, []).append(
            _as_object(finding.point.text) if finding.form == "noun" else finding.point.text
        )
    frames = _FRAMES | {"noun": "praise the {}" if part.side > 0 else "complain about the {}"}
    return _listed([frames[form].format(_listed(names)) for form, names in by_form.items()])


def _as_object(name: str) -> str:
    """The name as it can follow "praise the" or "complain about the", which already give its side."""
    return _NOT_COUNTED.sub(lambda found: "excess of " if found[1] else "lack of ", _SIDE_ALONE.sub("", name))


def _listed(items: list[str]) -> str:
    *others, last = dict.fromkeys(items)
    joint = ", and " if any(" and " in item or item.startswith("that ") for item in items) else " and "
    return ", ".join(others) + joint + last if others else last
