"""How a point's name stands in a sentence: with which article, and without the words that the verb makes needless."""

import re
from collections.abc import Sequence
from typing import Literal

_SIDE_ALONE = re.compile(r"^(?:good|great|nice|poor|bad|problems with(?: the)?) (?!for |to |value$)")
_BARE = re.compile(r"(?:no|not|too|few|little|lots|plenty|nothing|problems|issues|more|less|enough) |.* problems$")
_TWO_PROBLEMS = re.compile(r" problems(?= and [\w-]+ problems\b)")
_FIND_NOT = re.compile(r"\b(?:find|call|consider) (it|the [\w ]{1,20}?) not (?=\w+[,.;])")
_AFTER_HEAD = re.compile(r" (?:of|with|for|to|in|on|from) .*")
_UNCOUNTED = re.compile(
    r"""\b(?:service|support|quality|food|pay|management|value|communication|life|performance|staff|crew|money|people
    |delivery|information|sound|noise|mileage|economy|balance|growth|coverage|music|wifi|legroom|gameplay|content|art
    |humor|security|comfort|advice|feedback|storage|coffee|work|damage|software|audio|censorship|decor|morale|turnover|power|space|water|wine|beer
    |\w{3,}ing|\w+ness|\w+bility|\w+[^su]s)$""",
    re.VERBOSE,
)


def noun_kind(name: str) -> Literal["bare", "uncounted", "singular"]:
    """Whether a noun phrase takes no article ("no ads"), needs none ("rude staff", "small rooms") or needs one."""
    if _BARE.match(name):
        return "bare"
    return "uncounted" if _UNCOUNTED.search(_AFTER_HEAD.sub("", name)) else "singular"


def without_side(name: str) -> str:
    """The name as it can follow "praise the" or "complain about the", which already give its side."""
    return _SIDE_ALONE.sub("", name)


def tidied(sentence: str) -> str:
    """Without "lid problems and cord problems", or "find it not available"."""
    return _FIND_NOT.sub(r"say \1 is not ", _TWO_PROBLEMS.sub("", sentence))


def listed(items: Sequence[str]) -> str:
    *others, last = dict.fromkeys(items)
    joint = ", and " if any(" and " in item or item.startswith("that ") for item in items) else " and "
    return ", ".join(others) + joint + last if others else last
