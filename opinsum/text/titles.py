"""Finding the subject's title in its reviews, and masking it.

Both work on tokens joined by spaces, where a search for a phrase is a plain substring search.
"""

import re
from collections import Counter

from opinsum.text.words import STOP_WORDS, TITLE_MARK, is_content, tokenize

_QUOTED = re.compile(r"""(["'])(?<= .) ([A-Z0-9][^"\n]{0,60}?)(?: [,.])? \1(?= )""")
_ALTERNATIVES = re.compile(r"(?: \([^()]*\))+$")


def short_title(title: str) -> str:
    """The title without the translations or notes that follow it in brackets."""
    return _ALTERNATIVES.sub("", " ".join(title.split()))


def mask_title(text: str, title: str) -> str:
    for spelling in _spellings(title) if text.strip() else ():
        if spelling in text:  # most are not, and a search that ends in a space is slow
            text = text.replace(f" {spelling} ", f" {TITLE_MARK} ")
    for quote in "\"'":
        if f"{quote} {TITLE_MARK}" in text:
            for inside in (TITLE_MARK, f"{TITLE_MARK} ,", f"{TITLE_MARK} ."):
                text = text.replace(f" {quote} {inside} {quote} ", f" {inside} ")
    return text


def infer_title(text: str) -> str:
    """The capitalised phrase that reviewers put in quotes and keep using, or "" if none stands out."""
    quoted = Counter(phrase for _, phrase in _QUOTED.findall(text) if _is_capitalised(phrase))
    uses = {phrase: text.count(f" {phrase} ") for phrase in quoted}
    best = max(quoted, key=lambda phrase: quoted[phrase] * uses[phrase], default="")
    if not best or quoted[best] * uses[best] < 6 or uses[best] < 0.04 * text.count("\n"):
        return ""
    # Reviewers shorten a title after its first use.
    return max((phrase for phrase in quoted if best in phrase and 5 * uses[phrase] >= uses[best]), key=len)


def _is_capitalised(phrase: str) -> bool:
    words = [word for word in phrase.split() if is_content(word.lower())]
    return bool(words) and not any(word[0].islower() for word in words)


def _spellings(title: str) -> list[str]:
    """The ways in which a reviewer may write a title or a part of it, longest first."""
    main = short_title(title)
    parts = [title, main, *re.split(r": | - ", main), *re.findall(r"\(([^()\d][^()]*)\)", title)]
    spellings = set()
    for part in parts:
        words = tokenize(" ".join(part.split()))
        if part != main and not any(is_content(word.lower()) for word in words):
            continue
        for kept in [words, words[1:]] if len(words) > 1 and words[0].lower() == "the" else [words]:
            capitals = [word[0].upper() + word[1:] for word in kept]
            headline = capitals[:1] + [word.lower() if word.lower() in STOP_WORDS else word for word in capitals[1:]]
            spellings |= {" ".join(kept), " ".join(capitals), " ".join(headline), " ".join(kept).upper()}
    return sorted(spellings - {""}, key=lambda spelling: (-len(spelling), spelling))
