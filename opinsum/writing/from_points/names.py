"""A name for each group of opinions: the first of the network's that the group bears out and that shows its side."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, islice

import numpy as np

from opinsum.points.consensus import VERDICT_TOPIC
from opinsum.points.grouping import Group
from opinsum.points.naming import Name, name_by_rule, stock_name
from opinsum.points.phrases import phrases
from opinsum.reading import ReadReviews
from opinsum.text.clauses import Clauses
from opinsum.text.words import root
from opinsum.writing.from_points import sources
from opinsum.writing.from_points.excerpts import Word, remarks_of, root_shares
from opinsum.writing.from_points.faithful import is_borne_out
from opinsum.writing.from_points.network import PointNetwork

SURELY_NO_POINT = 0.45
_SURELY_ALIKE = 0.9  # such a group is a point, whatever the network says
_BEAM, _LONGEST, _OFFERS = 6, 6, 3
_SURE_TOPIC = 0.4  # below this, a name says nothing that only the topic suggests
_GENERAL = frozenset(map(root, ["good", "great", "poor", "problems", "too", "no", "not", "lack", "of", "to", "well"]))
_LEAST_LEANING = 0.3  # the reader's chance of the group's side, less that of the other, for the name alone


def name_opinions(network: PointNetwork, groups: Sequence[tuple[ReadReviews, Group]]) -> list[Name | None]:
    """None for a group that the network takes for no point. Where none of its names will do, a rule may give one."""
    remarks = [remarks_of(read, group) for read, group in groups]
    shares = [root_shares(own) for own in remarks]
    inputs = [sources.naming(group, own, usual) for (_, group), own, usual in zip(groups, remarks, shares, strict=True)]
    offers: list[list[Name] | None] = []
    for number, beam in enumerate(network.generate(inputs, _BEAM, _LONGEST)):
        read, group = groups[number]
        is_doubted = any(words == [sources.NO_POINT] and math.exp(score) >= SURELY_NO_POINT for words, score in beam)
        if is_doubted and group.likeness.mean() < _SURELY_ALIKE:
            offers.append(None)
            continue
        spare = {root(word) for setting in inputs[number].settings for word in network.spare.get(setting, ())}
        if group.sureness < _SURE_TOPIC:
            spare &= _GENERAL
        names = (
            Name(" ".join(map(read.usual_spelling, words)), sources.FORMS[form])
            for (form, *words), _ in beam
            if form in sources.FORMS
            and (form == "<adjective>" or words[:1] != ["not"] or "enough" in words)
            and is_borne_out(words, remarks[number], shares[number], spare, network.pairs)
        )
        fitting: Iterator[Name] = chain(_common_wording(read, group, remarks[number]), names)
        if _is_about_a_part(read, remarks[number]):
            fitting = (name for name in fitting if name.form == "noun")
        offers.append(list(islice(fitting, _OFFERS)))

    chosen = _showing_sides(network, groups, offers)
    lacking = [number for number, own in enumerate(offers) if own is not None and not chosen[number]]
    lacking = [number for number in lacking if groups[number][1].topic != VERDICT_TOPIC]
    by_rule = [[name_by_rule(*groups[number])] for number in lacking]
    for number, name in zip(lacking, _showing_sides(network, [groups[n] for n in lacking], by_rule), strict=True):
        group = groups[number][1]
        chosen[number] = name or (stock_name(group) if group.sureness >= _SURE_TOPIC else None)
    return chosen


def _showing_sides(
    network: PointNetwork, groups: Sequence[tuple[ReadReviews, Group]], offers: Sequence[list[Name] | None]
) -> list[Name | None]:
    """For each group, the first of its offers that the reader puts on the group's side."""
    texts = sorted({name.text for own in offers for name in own or ()})
    clauses, reader = Clauses.of(texts), network.reader
    reading = reader.read(clauses, reader.word_vectors(clauses.words))
    leanings = dict(zip(texts, np.bincount(clauses.sentence, reading.praise - reading.blame, len(texts)), strict=True))
    return [
        next((name for name in own or () if group.side * leanings[name.text] >= _LEAST_LEANING), None)
        for (_, group), own in zip(groups, offers, strict=True)
    ]


def _common_wording(read: ReadReviews, group: Group, remarks: list[list[Word]]) -> Iterator[Name]:
    """Where half of a group says "boils fast" in those very words, there is no better name."""
    said = Counter(tuple(word.text for word in remark if word.is_opinion) for remark in remarks)
    [(words, count)] = said.most_common(1)
    if len(words) > 1 and count >= max(2, 0.4 * len(remarks)):
        [(phrase, _)] = Counter(phrase[2:] for phrase in phrases(read, group.fair_sample)).most_common(1)
        if phrase[1] == "verb":
            yield Name(*phrase)


def _is_about_a_part(read: ReadReviews, remarks: list[list[Word]]) -> bool:
    """Whether most remarks judge one thing that is not the subject, so that "too short" must say "cord"."""
    targets = [[root(word.text) for word in remark if word.is_target][-1:] for remark in remarks]
    usual = Counter(chain.from_iterable(targets)).most_common(1)
    return bool(usual) and usual[0][0] != root(read.subject_noun) and usual[0][1] > 0.6 * len(remarks)
