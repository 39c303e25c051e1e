"""Tokens to a sentence."""

import re
from collections.abc import Sequence

from opinsum.text.words import TITLE_MARK

_LONGEST_TITLE = 14  # words; a shop's product name can run to a paragraph
_CLOSERS = frozenset({",", ".", ";", ":", "!", "?", "'s", "'", ")", "%", "..."})
_OPENERS = frozenset({"(", "$"})
_VOWEL_SOUND = re.compile(
    r"(?i:(?!u[bkrst][aeiou]|uni(?![mnd])|unanim|eu|once|one\b|u\b)[aeioué]|hour|honest|hono|heir|homage)"
    r"|8|1[18](?!\d)|[FHLMNRSX][A-Z]{0,2}\b"
)


def join_tokens(tokens: Sequence[str]) -> str:
    spaced = (
        token if token in _CLOSERS or before in _OPENERS else " " + token
        for before, token in zip(["(", *tokens], tokens, strict=False)
    )
    return "".join(spaced)


def can_name(title: str) -> bool:
    """Whether a summary can call its subject by this title. If not, it says "it"."""
    return 0 < len(title.split()) <= _LONGEST_TITLE


def render(tokens: Sequence[str], title: str) -> str:
    """A sentence with its title put back, "a" and "an" agreeing with the next word, a capital and a full stop."""
    words: list[str] = []
    for before, token in zip(["", *tokens], tokens, strict=False):
        if token == TITLE_MARK:
            token = title if can_name(title) else "it"
        if before == TITLE_MARK and token == "'s" and not can_name(title):
            words[-1] = "its"
            continue
        if before in ("a", "an"):
            words[-1] = "an" if _VOWEL_SOUND.match(token) else "a"
        words.append("I" + token[1:] if token.partition("'")[0] == "i" else token)
    for place, (before, word) in enumerate(zip([".", *words], words, strict=False)):
        if before == "." and word != title and word.islower():
            words[place] = word[0].upper() + word[1:]
    text = join_tokens(words).rstrip(",;:- ")
    return text if text.endswith((".", "!", "?")) else text + "."
