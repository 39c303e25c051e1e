"""What reviews call their subject: "this kettle", "these shoes"."""

from collections import Counter

from opinsum.points.phrases import DESCRIBING
from opinsum.reading import ReadReviews
from opinsum.reading.network import Tag

_MOST_USES, _REACH = 200, 4  # of "this"; tokens after it
_USUAL, _AGREED = 0.25, 0.5  # of the commonest name's uses; of all uses
_PASSING = frozenset(
    """time year years day days week morning weekend point way issue issues problem problems review reviews price one
    thing things kind type experience stay visit trip purchase flavor flavour""".split()  # noqa: SIM905
)
_VAGUE = frozenset({"product", "item", "place", "spot", "unit", "job", "version", "model", "location"})


def subject_names(read: ReadReviews) -> Counter[str]:
    """How often each run of nouns follows "this" or "these"."""
    words, tags, uses = read.small_words, read.tags, Counter[str]()
    for start in read.among(("this", "these")).nonzero()[0][:_MOST_USES].tolist():
        nouns: list[str] = []
        for at in range(start + 1, min(start + 1 + _REACH, len(words))):
            if tags[at] in (Tag.NOUN, Tag.PLURAL):
                nouns.append(words[at])
            elif nouns or tags[at] not in (*DESCRIBING, Tag.NAME):
                break
        if nouns and nouns[-1] not in _PASSING:
            uses[" ".join(nouns)] += 1
    return uses


def usual_heads(names: Counter[str], judged: str = "") -> list[str]:
    """The last words of the usual names, the commonest first. One use will do for the word that verdicts judge."""
    heads = Counter(name.split()[-1] for name in names.elements()).most_common()
    return [head for head, uses in heads if head == judged or uses >= max(2, _USUAL * heads[0][1])]


def spoken_name(read: ReadReviews) -> str:
    """What a sentence may call the subject, such as "kettle" or "ice cream". "" if "it" is as good."""
    names = Counter({name: uses for name, uses in subject_names(read).items() if name not in _VAGUE})
    [head, *_] = usual_heads(names) or [""]
    own = Counter({name: uses for name, uses in names.items() if name.split()[-1] == head})
    if not head or head.endswith("s") or own.total() < _AGREED * names.total():
        return ""
    return own.most_common(1)[0][0]
