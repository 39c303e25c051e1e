"""Whole reviews to clean sentences."""

import html
import re

_BOUNDARY = re.compile(
    r"""
      (?P<stop>[.!?](?<![.!?]{2})[.!?]*+) ["'”’)\]]*+ (?P<gap>(?:\s|<br\s?/?>)*+) (?=["'“‘(\[]?(?P<next>\w))
    | [。！？]++
    """,
    re.VERBOSE,
)
_ABBREVIATION = re.compile(
    r"(?:\b(?i:mrs?|ms|dr|prof|st|jr|sr|vs?|etc|vol|inc|co|bros|lt|sgt|capt|col|gen|rev|mt|ft|oz|lbs?|approx)"
    r"|\b[A-Z]|\.[A-Za-z]| )$"
)
_LAST_WORD = re.compile(r"\w*$")

# What review sites put in place of a review, or after it.
_NOTE = re.compile(
    r"""
      [\[(] (?:full|parental)\ [^\[\]()]{0,20} review [^\[\]()]{0,80} [\])]
    | \[(?:video(?:\ essay)?|blu-ray)\]
    | ^(?:parental\ content|(?:click\ (?:here\ )?(?:for|to\ read)\ (?:the\ )?)(?:full\ )?|full)\ ?review
       (?:\ (?:in\ \w+|at\ [\w\ ]{1,30}|\[\w+\]))?\.?$
    """,
    re.VERBOSE | re.IGNORECASE,
)
_LINE_BREAK = re.compile(r"<br\s?/?>")


def clean(text: str) -> str:
    """One line without HTML entities, line-break tags or a site's notes such as "[Full review in Spanish]"."""
    text = " ".join(_LINE_BREAK.sub(" ", html.unescape(text)).split())
    if "[" in text or "review" in text.lower():
        text = " ".join(_NOTE.sub("", text).split())
    return text


def split_sentences(text: str) -> list[str]:
    """The sentences of a text, each a verbatim part of it."""
    sentences, start = [], 0
    for boundary in _BOUNDARY.finditer(text):
        if _ends_sentence(text, boundary):
            sentences.append(text[start : boundary.start("gap") if boundary["stop"] else boundary.end()])
            start = boundary.end()
    sentences.append(text[start:])
    return [stripped for sentence in sentences if (stripped := sentence.strip())]


def _ends_sentence(text: str, boundary: re.Match[str]) -> bool:
    stop = boundary["stop"]
    if stop is None:
        return True
    before = text[max(0, boundary.start() - 20) : boundary.start()]
    if ".." in stop or (stop == "." and _ABBREVIATION.search(before)):
        return False
    after_plain_word = _LAST_WORD.findall(before)[0].islower()
    if not boundary["gap"]:  # "It broke.Then it leaked", but not "example.com" or "3.5"
        return after_plain_word and boundary["next"].isupper()
    # A small letter may follow a title that ends in a stop, as in "Mamma Mia! is fun", or a quotation.
    return boundary["next"].isupper() or (after_plain_word and boundary.end("stop") == boundary.start("gap"))
