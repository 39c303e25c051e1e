"""A name for each group of opinions: the best rated of those that the network offers, or that a rule does."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, islice
from operator import itemgetter

import numpy as np
from scipy.special import expit

from opinsum.points.consensus import VERDICT_TOPIC
from opinsum.points.grouping import Group
from opinsum.points.naming import Name, name_by_rule, stock_name
from opinsum.points.phrases import VERDICTS
from opinsum.reading import ReadReviews
from opinsum.reading.network import Tag
from opinsum.text.words import NEGATIONS, STOP_WORDS, is_content, is_word, root
from opinsum.writing.backing import Backing
from opinsum.writing.from_points import sources
from opinsum.writing.from_points.excerpts import excerpts
from opinsum.writing.from_points.meanings import GENERAL, meanings
from opinsum.writing.from_points.network import BUNDLED, Hypothesis, PointNetwork
from opinsum.writing.from_points.rating import Measured, Naming, Offer, Subject, load_rater

_BEAM, _LONGEST, _OFFERS, _USES_SEEN = 6, 6, 4, 30
# A group with no better name than this is no point. More is lost with a large one, so less is asked of it.
_LEAST_SURENESS, _LEAST_IF_LARGE = 0.5, 0.2
_LEAST_FULLER = 0.3  # the sureness of a name that is taken for saying more than the best
_SURE_ENOUGH, _TELLING_WORD = (
    0.7,
    0.55,
)  # unless a name is so sure, and holds every word so usual, the rule is asked too
_SURELY_ALIKE = 0.9  # such a group is a point, whatever the rater says
_NEARLY_AS_BACKED = 0.6
_UNBACKED = 1.5  # in log-odds: what it costs a name that it cannot stand in the sentence
_NEVER_FIRST = STOP_WORDS - NEGATIONS - {"too", "few", "well", "does", "gets"}
_NEVER_LAST = STOP_WORDS - {"well", "up", "down", "off", "out", "enough", "in", "many"}


def name_opinions(network: PointNetwork, groups: Sequence[tuple[ReadReviews, Group]]) -> list[Name | None]:
    """None for a group that is no point, or that no name fits."""
    namings, offers = offered(network, groups)
    rated = _rate(measured(network, namings, offers))
    again = [number for number, own in enumerate(rated) if _wants_more(namings[number], own)]
    by_rule = [offered_by_rule(namings[number], offers[number]) for number in again]
    for number, more in zip(again, _rate(measured(network, [namings[n] for n in again], by_rule)), strict=True):
        rated[number] += more
    return [_chosen(naming, own) for naming, own in zip(namings, rated, strict=True)]


def offered(
    network: PointNetwork, groups: Sequence[tuple[ReadReviews, Group]]
) -> tuple[list[Naming], list[list[Offer]]]:
    """Each group with the network's well-formed names for it."""
    shown = []
    for read, run in groupby(groups, itemgetter(0)):
        subject, its_groups = Subject(Backing(read)), [group for _, group in run]
        shown += [(subject, *pair) for pair in zip(its_groups, excerpts(subject.backing, its_groups), strict=True)]
    beams = network.generate([sources.naming(group, own) for _, group, own in shown], _BEAM, _LONGEST)
    namings, offers = [], []
    for (subject, group, own), beam in zip(shown, beams, strict=True):
        doubt = sum(math.exp(score) for words, score in beam if words == [sources.NO_POINT])
        namings.append(Naming(subject, group, own[0], doubt))
        offers.append(list(islice(_well_formed(subject.backing, beam), _OFFERS)))
    return namings, offers


def offered_by_rule(naming: Naming, earlier: list[Offer]) -> list[Offer]:
    """The name by rule and the stock name of the topic, unless they were offered earlier."""
    if naming.group.topic == VERDICT_TOPIC:
        return []
    built = name_by_rule(naming.subject.read, naming.group)
    built = replace(built, text=" ".join(map(naming.subject.backing.spelling, built.text.lower().split())))
    names = dict.fromkeys([built, stock_name(naming.group)])
    offered = {offer.name for offer in earlier}
    return [Offer(name) for name in names if name not in offered and all(map(is_word, name.text.split()))]


def measured(network: PointNetwork, namings: Sequence[Naming], offers: Sequence[list[Offer]]) -> list[list[Measured]]:
    read = meanings(network, {offer.name for own in offers for offer in own})
    return [naming.measure(own, read) for naming, own in zip(namings, offers, strict=True)]


def _well_formed(backing: Backing, beam: list[Hypothesis]) -> Iterator[Offer]:
    for (form, *words), score in beam:
        if (
            form in sources.FORMS
            and words
            and all(map(is_word, words))
            and len({root(word) for word in words}) == len(words)
            and words[0] not in _NEVER_FIRST
            and words[-1] not in _NEVER_LAST
            and (form == "<adjective>" or not _is_adjective(words))
        ):
            text = " ".join(map(backing.spelling, words))
            is_verb = form != "<verb>" and (form == "<noun>" or len(words) == 1) and _ends_in_verb(backing, words)
            if not is_verb and (form != "<noun>" or is_content(words[-1])):
                yield Offer(Name(text, sources.FORMS[form]), score)
            elif len(words) > 1 and words[-1].endswith("s") and backing.has_in_a_row(*words[-2:]):
                yield Offer(Name(text, "clause"), score)


def _ends_in_verb(backing: Backing, words: list[str]) -> bool:
    """As "battery lasts" does, by the reviews' use of the phrase, or else of its last word."""
    small, tags = backing.read.small_words, backing.read.tags
    places = backing.uses(words[-1])[:_USES_SEEN].tolist() if not words[-1].endswith("ing") else []
    in_a_row = [at for at in places if small[at + 1 - len(words) : at + 1] == words]
    verbs = [tags[at] == Tag.VERB for at in in_a_row or places if small[at] == words[-1]]
    return 2 * sum(verbs) > len(verbs)


def _is_adjective(words: list[str]) -> bool:
    """As "not quiet" and "close to town" are, though the network may call them nouns."""
    return (words[0] == "not" and "enough" not in words) or (words[1:2] == ["to"] and not words[0].endswith("s"))


def _rate(groups: list[list[Measured]]) -> list[list[tuple[float, Name]]]:
    """Each name with its merit, and its sureness filled in."""
    rows = [measures for own in groups for _, measures in own]
    right, best = load_rater(BUNDLED)(np.array(rows)).T if rows else np.zeros((2, 0))
    ratings = zip(expit(right).round(3).tolist(), (best - 2 * np.logaddexp(0, -right)).round(3).tolist(), strict=True)
    return [
        [
            (merit - _UNBACKED * (not name.backing), replace(name, sureness=sureness))
            for (name, _), (sureness, merit) in zip(own, ratings, strict=False)
        ]
        for own in groups
    ]


def _wants_more(naming: Naming, rated: list[tuple[float, Name]]) -> bool:
    if not rated:
        return True
    name = max(rated, key=itemgetter(0))[1]
    return name.sureness < _SURE_ENOUGH or not name.backing or naming.left_out(name.text) >= _TELLING_WORD


def _chosen(naming: Naming, rated: list[tuple[float, Name]]) -> Name | None:
    if not rated:
        return None
    names = [name for _, name in sorted(rated, key=itemgetter(0), reverse=True)]
    name = next((replace(own, sureness=names[0].sureness) for own in names if _says_more(own, names[0])), names[0])
    is_large = len(naming.group.units) >= min(10, max(4, naming.subject.voices / 3))
    least = _LEAST_IF_LARGE if is_large or _is_word_for_word(name, naming) else _LEAST_SURENESS
    if name.sureness < least and naming.group.tightness < _SURELY_ALIKE:
        return None
    return _of_the_subject(replace(name, opposition=max(name.opposition, naming.opposition)), naming.subject.own_names)


def _is_word_for_word(name: Name, naming: Naming) -> bool:
    """As "stiff lid" is if each review calls the lid stiff. The rater doubts it where it does not know the topic."""
    said = name.text.removesuffix(name.thing).split()
    is_particular = bool(name.thing) and len(said) == 1 and said[0] not in GENERAL
    return is_particular and round(name.backing * naming.subject.voices) >= len(naming.group.units)


def _of_the_subject(name: Name, own_names: list[str]) -> Name:
    """Of a lounge, "small lounge" is just "small". "Great lounge" is a verdict, and has no place in the sentence."""
    if root(name.thing.lower().rpartition(" ")[2]) not in map(root, own_names):
        return name
    said = name.text.removesuffix(name.thing).split()
    if len(said) == 1 and said[0] not in VERDICTS and is_content(said[0]):
        return replace(name, text=said[0], form="adjective", thing="")
    return replace(name, backing=0.0)


def _says_more(name: Name, other: Name) -> bool:
    """As "boils fast" does than "fast", if most of those who say the one say the other."""
    fuller, plainer = ({root(word) for word in own.text.split() if word not in GENERAL} for own in (name, other))
    is_backed = name.backing >= _NEARLY_AS_BACKED * other.backing > 0
    return fuller > plainer and other.thing in ("", name.thing) and is_backed and name.sureness >= _LEAST_FULLER
