"""The signs by which a linear model tells whether a cut makes sense alone."""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np

from opinsum.points.remarks import unit
from opinsum.reading import ReadReviews
from opinsum.reading.network import Tag
from opinsum.text.words import STOP_WORDS, root
from opinsum.writing.from_points.cuts import DOUBTS, NOUNS, STOPS, Cut, word_set
from opinsum.writing.from_points.network import Hypothesis
from opinsum.writing.from_points.sources import NO_POINT

_SUBORDINATORS = word_set(
    """that which who whom whose what how why where when whenever if unless whether because since although though while
    whilst whereas until once"""
)
_JOINERS = {"and": "&", "or": "&", "but": "&", "so": "&", ",": ",", "as": "A", ":": ":", "-": ":", "--": ":"}
_PRONOUNS = {  # and the tags of what each can stand for
    **dict.fromkeys(["it", "its", "it's"], NOUNS),
    **dict.fromkeys(["they", "their", "them"], (Tag.PLURAL,)),
    **dict.fromkeys(["he", "his", "him", "she", "her"], (Tag.NOUN, Tag.NAME)),
}
_VAGUE = word_set("here there other others another so both same then latter above more less better even")
_SUBORDINATE_CLAUSE = re.compile(r"S[^VS]*V(?:,?&V)*")  # in an outline
_TAG_NAMES = [tag.name for tag in Tag]
_LOG_STEP, _MOST_STEPS = 1.5, 4


def signs_of(cut: Cut) -> set[str]:
    """Each is there or not, and has a weight of its own."""
    argument, start, end = cut
    shapes = ["^", "^", *map(_shape, argument.words, argument.tags, argument.is_finite), "$", "$"]
    outline = [
        "V" if is_finite else "S" if word in _SUBORDINATORS else _JOINERS.get(word, "")
        for word, is_finite in zip(argument.words, argument.is_finite, strict=True)
    ]
    return {
        "any",
        f"length {min(9, (end - start) // 3)}",
        *_edges(cut, shapes, outline),
        *_structure("".join(outline[start:end])),
        *_pointers(cut),
        *_wording(cut, shapes[start + 2 : end + 2]),
        *(f"dropped {word}" for word in argument.dropped if word in ("example", "instance", "therefore", "thus", "(")),
    }


def _shape(word: str, tag: int, is_finite: bool) -> str:
    if word in STOP_WORDS or not word[0].isalnum():
        return word
    return "NUMBER" if word[0].isdigit() else "FINITE" if is_finite else _TAG_NAMES[tag]


def _edges(cut: Cut, shapes: list[str], outline: list[str]) -> Iterator[str]:
    """What stands on either side of the two places where the sentence was cut."""
    argument, start, end = cut
    before, first, second = shapes[start + 1 : start + 4]
    penult, last, after, beyond = shapes[end : end + 4]
    yield from (f"first {first}", f"first {first} {second}", f"before {before}", f"before {before} {first}")
    yield from (f"first word {argument.words[start]}", f"first tag {argument.tags[start]}")
    yield f"lost before {''.join(outline[:start])[-2:]}"
    yield from (f"last {last}", f"last {penult} {last}", f"last word {argument.words[end - 1]}")
    yield f"last tag {argument.tags[end - 1]}"
    if after in STOPS or after == "$":
        yield "whole" if before == "^" else "whole ending"
        yield f"stop {after}"
    else:
        yield from (f"after {after}", f"after {last} {after}", f"next {after} {beyond}", f"cut at {last}")
        yield f"lost after {''.join(outline[end:])[:2]}"
        yield f"cut between {'like' if last == beyond else 'unlike'} words"
        pause = next((place for place in range(end - 1, start, -1) if outline[place]), start)
        yield f"cut {min(4, end - pause)} after {outline[pause]}"


def _structure(outline: str) -> Iterator[str]:
    """The outline has a letter for each finite verb, subordinator, conjunction and pause."""
    main_verbs = outline.count("V") - outline.count("S") - outline.count("&V")
    yield from (f"outline {outline}", f"opens {outline[:2]}", f"opens {outline[:3]}", f"closes {outline[-2:]}")
    yield f"main verbs {max(-1, min(2, main_verbs))}"
    yield f"commas {min(3, outline.count(','))}"
    yield from (f"run {outline[place : place + 3]}" for place in range(len(outline) - 2))
    if outline.rfind("S") > outline.rfind("V"):
        yield "open clause"
    if outline.rfind(",") > max(outline.rfind("V"), outline.rfind("&")):
        yield "open list"
    if outline.endswith(",&"):
        yield "open conjunction"
    if "VV" in outline.replace("V,V", "VV") and "S" not in outline:
        yield "run on"
    if "V" not in _SUBORDINATE_CLAUSE.sub("", outline):
        yield "no main clause"


def _wording(cut: Cut, shapes: list[str]) -> Iterator[str]:
    argument, start, end = cut
    words, tags, verb = cut.words, argument.tags[start:end], argument.is_finite[start:end].index(True)
    yield from (f"verb word {words[verb]}", f"subject length {min(5, verb // 2)}", f"verb after {shapes[verb - 1]}")
    yield from (f"subject {shape}" for shape in shapes[:verb])
    yield from (f"subject word {root(word)}" for word in words[max(0, verb - 2) : verb])
    yield f"names {min(4, tags.count(Tag.NAME))}"
    yield f"nouns {min(4, sum(tag in NOUNS for tag in tags))}"
    if words[verb].endswith("ed") or words[verb] in ("was", "were", "had", "did"):
        yield "past"
    if any(word in DOUBTS and tag == Tag.VERB for word, tag in zip(words, tags, strict=True)):
        yield "reports"
    if not any(tag in NOUNS for tag in tags[:verb]):
        yield "no noun in subject"
    if argument.tags[end - 1] == Tag.VERB and end < len(argument.words) - 1:
        yield "cut after verb"
    if 2 * sum(argument.is_capital[start + 1 : end]) >= end - start - 1:
        yield "headline"
    if argument.words[-1] not in STOPS and end == len(argument.words):
        yield "unfinished"
    if not argument.places[start] and not argument.is_capital[start]:  # a very long sentence is read in pieces
        yield "continued"
    if verb <= 3:
        yield f"short subject {' '.join(shapes[:verb])}"


def _pointers(cut: Cut) -> Iterator[str]:
    """Words that may point at something which was not kept."""
    words, tags = cut.words, cut.argument.tags[cut.start : cut.end]
    for place, word in enumerate(words):
        ahead = words[place + 1 : place + 7]
        is_before_noun = bool(ahead) and (tags[place + 1] in (*NOUNS, Tag.ADJECTIVE) or ahead[0] in ("a", "an"))
        if word in _PRONOUNS:
            is_explained = any(tag in _PRONOUNS[word] for tag in tags[:place])
            is_empty = word in ("it", "it's") and not {"to", "that"}.isdisjoint(ahead)  # "it is wrong to"
            yield f"pointer {word} {'explained' if is_explained else 'empty' if is_empty else 'unexplained'}"
            if not (is_explained or is_empty):
                yield "unexplained"
        elif word in ("this", "these") or (word in ("such", "those") and is_before_noun):
            yield from (f"pointer {word}", "points", "unexplained" if place < 8 else "points late")
        elif word in _VAGUE:
            yield f"pointer {word} {'early' if place < 3 else 'late'}"
        elif word == "that" and place and is_before_noun and tags[place - 1] == Tag.OTHER:
            yield "pointer that"


def sentence_signs(read: ReadReviews, sentences: Sequence[int]) -> dict[int, set[str]]:
    """For each of a set's sentences, how typical it is and how much it argues. An aside or an example does neither."""
    clauses = {own: slice(*read.clauses.first_clauses[own : own + 2]) for own in sentences}
    meanings = np.array([read.reading.meaning[own].sum(0) for own in clauses.values()])
    likeness = (unit(meanings) @ unit(meanings.sum(0, keepdims=True))[0]).round(3)
    arguing = [read.reading.argues[own].sum() / max(1, own.stop - own.start) for own in clauses.values()]
    return {
        sentence: {f"typical {step}" for step in range(4, 10) if alike > step / 10}
        | {f"argues {step}" for step in range(0, 12, 2) if argues > step}
        for sentence, alike, argues in zip(clauses, likeness.tolist(), arguing, strict=True)
    }


def network_signs(cut: Cut, beam: Sequence[Hypothesis]) -> set[str]:
    """The network's chances that the argument's claim begins and ends as this cut does, and that it has none."""
    words = cut.words
    agreeing = {
        "begins": [score for said, score in beam if said[:2] == words[:2]],
        "ends": [score for said, score in beam if said[-2:] == words[-2:]],
        "is within": [score for said, score in beam if set(said) <= set(words)],
        "finds none": [score for said, score in beam if said == [NO_POINT]],
    }
    return {"network"} | {
        f"network {name} {step}"
        for name, scores in agreeing.items()
        for step in range(1, _MOST_STEPS + 1)
        if sum(map(math.exp, scores)) > math.exp(-_LOG_STEP * step)
    }
