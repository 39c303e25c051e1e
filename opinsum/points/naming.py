"""A short name for a point, in its reviews' own words where enough of them agree."""

import json
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import numpy as np

from opinsum.points.grouping import Group
from opinsum.points.phrases import Form, Phrase, phrases
from opinsum.reading import ReadReviews
from opinsum.text.cleaning import one_line

_SAMPLE = 80  # remarks
_USUAL_TARGET, _USUAL_WORDS = 0.3, 0.2  # the share of a point's remarks that must use the words of its name
_SURE_TOPIC, _LIKELY_TOPIC = 0.6, 0.3
_LONGEST_STATEMENT = 16  # words
_REASON = re.compile(r"\b(?:because|since) (?!of\b)", re.IGNORECASE)
_LEAD_IN = re.compile(
    r"^(?:(?:however|also|moreover|furthermore|therefore|thus|additionally|in addition|for example|but|and|so|yet)"
    r" ?,? |i (?:think|believe) (?:that )?)+",
    re.IGNORECASE,
)
_PAUSE = re.compile(r" ?[;:(] | - | -- | ?, (?=(?:and|but|so|which|as|while) )")


@dataclass(frozen=True)
class Name:
    """`form` says how a sentence can hold it: "slow support", "easy to use", "boils fast" or "lid broke".

    `thing` is what a noun phrase judges. `backing` is the share of the subject's reviews that say so in these very
    words, or 0 if fewer than two do. `sureness` is the chance that the name is right. `opposition` is how many
    reviews take the other side on the point's topic or its words, for each that takes its own.
    """

    text: str
    form: str
    thing: str = field(default="", compare=False)
    backing: float = field(default=1.0, compare=False)
    sureness: float = field(default=1.0, compare=False)
    opposition: float = field(default=0.0, compare=False)


def name_by_rule(read: ReadReviews, group: Group) -> Name:
    return _name_opinions(read, group) if group.side else _name_statements(read, group)


def _name_opinions(read: ReadReviews, group: Group) -> Name:
    clauses, topic, sureness, side = group.fair_sample, group.topic, group.sureness, group.side
    voices = read.voices[read.review_of_clause[clauses]]
    said: Counter[Phrase] = Counter()
    for phrase, count in zip(phrases(read, clauses), voices.tolist(), strict=True):
        said[phrase] += count

    def enough(count: int, share: float) -> bool:
        return count >= max(2, share * voices.sum())

    heads, wordings = _totals(said, "head"), _totals(said, "words")
    head, head_count = heads[0] if heads else ("", 0)
    target = _target(said, head) if enough(head_count, _USUAL_TARGET) else ""
    for words, count in wordings[:2]:
        using = Counter({phrase: times for phrase, times in said.items() if phrase.words == words})
        form = _totals(using, "form")
        joined = sum(times for phrase, times in using.items() if phrase.head == head)
        if enough(count, _USUAL_WORDS) and form and not next(iter(using)).is_bare_verdict:
            return Name(*_join(target if 2 * joined >= count else "", words, form[0][0]))  # type: ignore[arg-type]

    if target and (sureness < _SURE_TOPIC or head == topic or head != read.subject_noun):
        plural = target.lower() != head and target.endswith("s")
        blamed = f"problems with {'' if plural else 'the '}{target}"
        return Name(f"good {target}" if side > 0 else blamed, "noun")
    if sureness >= _LIKELY_TOPIC:
        return stock_name(group)
    phrase = max(said, key=lambda phrase: (bool(phrase.form), dict(wordings).get(phrase.words, 0), said[phrase]))
    if not phrase.form:
        return stock_name(group)
    return Name(*_join(phrase.target, phrase.words, phrase.form))


def stock_name(group: Group) -> Name:
    praise, complaint = topic_names()[group.topic]
    return Name(praise if group.side > 0 else complaint, "noun")


def _totals(said: Counter[Phrase], field: str) -> list[tuple[str, int]]:
    totals: Counter[str] = Counter()
    for phrase, count in said.items():
        totals[getattr(phrase, field)] += count
    del totals[""]
    return totals.most_common()


def _target(said: Counter[Phrase], head: str) -> str:
    """The longest ending, such as "battery life", that most targets with this head share."""
    endings: Counter[str] = Counter()
    for phrase, count in said.items():
        words = phrase.target.split() if phrase.head == head else []
        endings.update({" ".join(words[start:]): count for start in range(len(words))})
    most = max(endings.values())
    return max(
        (ending for ending, count in endings.items() if count > 0.6 * most), key=lambda ending: ending.count(" ")
    )


def _join(target: str, words: str, form: Form) -> tuple[str, Form]:
    if not target or target.lower() in words.lower():
        return words, form
    if form == "adjective" and " " not in words:
        return f"{words} {target}", "noun"
    if form == "adjective":
        return f"{target} {'are' if target.endswith('s') and not target.endswith('ss') else 'is'} {words}", "clause"
    return (f"{target} {words}", "clause") if form == "verb" else (words, form)


def _name_statements(read: ReadReviews, group: Group) -> Name:
    """The heart of a short and typical one."""
    cores = [_core(read.sentences[sentence]) for sentence in read.clauses.sentence[group.clauses[:_SAMPLE]]]
    merits = [merit - 0.025 * abs(len(core.split()) - 7) for core, merit in zip(cores, group.likeness, strict=False)]
    first, space, rest = cores[int(np.argmax(np.round(merits, 3)))].partition(" ")
    return Name((first if first.split("'")[0] == "I" else read.usual_spelling(first)) + space + rest, "statement")


def _core(sentence: str) -> str:
    text = _LEAD_IN.sub("", one_line(sentence)).rstrip(" .!")
    for part in (_REASON.split(text)[-1], _PAUSE.split(text)[0]):
        if len(text.split()) > _LONGEST_STATEMENT and len(part.split()) >= 4:
            text = part
    return text.rstrip(" ,")


@cache
def topic_names() -> dict[str, list[str]]:
    """For each of the reader's topics: a name for praise and for a complaint."""
    return json.loads((Path(__file__).parents[1] / "models" / "reader" / "topics.json").read_bytes())
