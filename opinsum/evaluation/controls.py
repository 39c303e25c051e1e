"""Systems that understand nothing. A metric says little for a system that does not beat them on it."""

from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from opinsum.corpus import Cluster, LabelledPoint
from opinsum.evaluation.words import content_words, stem, words

CONTROL, COMMON_WORDS = "control", "common-words"
# Stock phrases that say nothing about the subject, and yet score a high ROUGE on films.
CONTROL_SENTENCE = "is a well-acted and entertaining film, but it's not enough to make up for the lack of a story"
FRAME = "is a {}, {} {} with a {} {} and {} {}, but the {} of its {} is {}."
_SLOTS = FRAME.count("{}")


def fixed_sentence(cluster: Cluster) -> str:
    return f"{cluster.title} {CONTROL_SENTENCE}".lstrip()


def common_words(cluster: Cluster) -> str:
    """The stems that most units use, each in its commonest spelling. Ties go to the first in alphabetical order."""
    title = set(map(stem, words(cluster.title)))
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for unit in cluster.units:
        seen = set(title)
        for word in sorted(content_words(words(unit))):
            if stem(word) not in seen:
                seen.add(stem(word))
                spellings[stem(word)][word] += 1
    commonest = sorted(spellings, key=lambda root: (-spellings[root].total(), root))[:_SLOTS]
    chosen = [max(sorted(spellings[root]), key=spellings[root].__getitem__) for root in commonest]
    blanks = [""] * (_SLOTS - len(chosen))
    return " ".join(f"{cluster.title} {FRAME.format(*chosen, *blanks)}".split())


def every_review_in_every_point(cluster: Cluster, count: int) -> list[LabelledPoint]:
    everyone = list(range(len(cluster.units)))
    return [LabelledPoint(everyone, stance) for stance in ("positive", "negative")] * (count // 2)


class Control(NamedTuple):
    write: Callable[[Cluster], str]
    description: str


SUMMARY_CONTROLS = {
    COMMON_WORDS: Control(common_words, "the title and the reviews' ten commonest words, in one fixed frame"),
    CONTROL: Control(fixed_sentence, "the title and one fixed sentence, which reads no review"),
}
POINT_CONTROLS = {CONTROL: "every review in every point, with half of the points on each side"}
