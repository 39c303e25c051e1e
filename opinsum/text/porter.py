"""Porter's stemmer (1980), with NLTK's amendments.

Saved models hold these stems, so they may never change. NLTK's own takes over a second to import and is several times
slower, and the Snowball libraries lack the amendments.
"""

import re

_IRREGULAR = {
    **{word: word for word in ("sky", "news", "inning", "outing", "canning", "howe", "proceed", "exceed", "succeed")},
    **{word + "s": word for word in ("inning", "outing", "canning")},
    **{word[0] + "ying": word for word in ("die", "lie", "tie")},
    "skies": "sky",
}

# While a word is worked on, a y that is a consonant is written Y.
_CONSONANT_Y = re.compile(r"(^|[aeiouy])y")
_VOWEL = re.compile(r"[aeiouy]")
_SYLLABLE = re.compile(r"[aeiouy][^aeiouy]")
_SHORT_ENDING = re.compile(r"(?:[^aeiouy][aeiouy][^aeiouywxY]|^[aeiouy][^aeiouy])\Z")


class _Suffixes:
    """A step that replaces a word's longest suffix of these, if enough syllables precede it."""

    def __init__(self, syllables: int, rules: str) -> None:
        self.syllables = syllables
        self.replacements = dict(rule.partition(">")[::2] for rule in rules.split())
        self.suffixes = tuple(sorted(self.replacements, key=len, reverse=True))

    def strip(self, word: str) -> str:
        if not word.endswith(self.suffixes):
            return word
        suffix = next(filter(word.endswith, self.suffixes))
        rest = word.removesuffix(suffix)
        counted = word[:-3] if suffix in ("logi", "sion", "tion") else rest  # their first letter stays
        return rest + self.replacements[suffix] if _syllables(counted) >= self.syllables else word


_STEP_2 = _Suffixes(
    1,
    """ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble entli>ent eli>e ousli>ous ization>ize ation>ate
    ator>ate alism>al iveness>ive fulness>ful ousness>ous aliti>al iviti>ive biliti>ble fulli>ful logi>log""",
)
_STEP_3 = _Suffixes(1, "icate>ic ative alize>al iciti>ic ical>ic ful ness")
_STEP_4 = _Suffixes(2, "al ance ence er ic able ible ant ement ment ent sion>s tion>t ou ism ate iti ous ive ize")
_ADVERB = _Suffixes(1, "alli>al")


def porter_stem(word: str) -> str:
    word = word.lower()
    if len(word) <= 2 or word in _IRREGULAR:
        return _IRREGULAR.get(word, word)
    if "y" in word:
        word = _CONSONANT_Y.sub(lambda found: found[1] + "Y", word)
    word = _without_tense(_singular(word))
    if word[-1] == "y" and len(word) > 2:
        word = word[:-1] + "i"
    word = _STEP_4.strip(_STEP_3.strip(_STEP_2.strip(_ADVERB.strip(word))))
    if word[-1] == "e" and _syllables(rest := word[:-1]) and not _is_short(rest):
        word = rest
    if word.endswith("ll") and _syllables(word) > 1:
        word = word[:-1]
    return word.replace("Y", "y")


def _singular(word: str) -> str:
    if word[-1] != "s" or word[-2] == "s":
        return word
    return word[:-2] if word.endswith("sses") or (word.endswith("ies") and len(word) != 4) else word[:-1]


def _without_tense(word: str) -> str:
    if not word.endswith(("ed", "ing")):
        return word
    if word.endswith("ied"):
        return word[:-1] if len(word) == 4 else word[:-2]
    if word.endswith("eed"):
        return word[:-1] if _syllables(word[:-3]) else word
    rest = word[:-2] if word[-1] == "d" else word[:-3]
    if not _VOWEL.search(rest):
        return word
    if rest[-1] not in "aeiouy" and rest[-2:-1] == rest[-1].lower():  # a doubled consonant
        return rest if rest[-1] in "lsz" else rest[:-1]
    return rest + "e" if rest.endswith(("at", "bl", "iz")) or _is_short(rest) else rest


def _syllables(letters: str) -> int:
    """Porter's measure: how often a consonant follows a vowel."""
    return len(_SYLLABLE.findall(letters))


def _is_short(letters: str) -> bool:
    """As in "hop" and "us", to which an e belongs."""
    return _syllables(letters) == 1 and _SHORT_ENDING.search(letters) is not None
