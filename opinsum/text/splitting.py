"""Plain text to sentences. A line, a list's item and a headline each count as one."""

import re
from itertools import groupby

EMOJI = "\u2600-\u27bf\u2b50\ufe0f\u200d\U0001f300-\U0001faff"
LONGEST_SENTENCE = 320  # characters

_ABBREVIATIONS = "v mr ms dr st jr sr vs co lt mt ft oz lb ca mrs etc vol inc sgt col gen rev lbs prof bros capt approx"
# A look behind has one width, so there is one for each length. Initials, "e.g." and a spaced stop count too.
_ABBREVIATED = "|".join(
    [rf"(?<=\b(?i:{'|'.join(words)})\.)" for _, words in groupby(sorted(_ABBREVIATIONS.split(), key=len), len)]
    + [r"(?<=\b[A-Zb-z]\.)(?<!'..)", r"(?<=\.[A-Za-z]\.)", r"(?<=\ \.)"]
)
_OTHER_STOPS = "。！？।॥؟۔։።။"
# These begin with a set of characters, which lets a search skip ahead.
_LAYOUT = re.compile(r"[\r\n•●▪◦\u2028\u20291](?:(?<!1)|[.)] )")
_BOUNDARY = re.compile(
    rf"""
    [.!?{_OTHER_STOPS}] (?:
        (?<=[{_OTHER_STOPS}]) (?P<other>[{_OTHER_STOPS}]*+ [」』”]?)
      | (?<![.!?]{{2}}) (?!(?![.!?])(?:{_ABBREVIATED})) (?:
            (?P<usual>\ (?=[A-Z]))
          | (?P<stop>[.!?]*+) ["'”’)\]]*+ (?:\ ?[{EMOJI}])*+ (?P<gap>\s*+) (?=["'“‘(\[¿¡]?(?P<next>\w))
    ))
    """,
    re.VERBOSE,
)
_LAST_WORD = re.compile(r"(\d ?)?([^\W\d]*)$")
_LONGEST_ABBREVIATION = 4  # letters
_ITEM_NUMBER = re.compile(r"(?<!\S)\(?(\d\d?)[.)] ")
_WRAPPED_LINE = re.compile(r"\n(?=[a-z])(?:(?<=[^\n]{55}[\w,]\n)|(?<=[^\n]{55}[\w,][ \r]\n))")
_LINE = re.compile(r"[^\r\n•●▪◦\u2028\u2029]+")
_PART = re.compile(r".{1,200}$|.{60,200}[,;:.，、](?!\d)|.{60,200}(?= (?:and|but|so) )|.{60,200} |.{200}", re.DOTALL)


def split_sentences(text: str) -> list[str]:
    """The sentences of a text, each a verbatim part of it."""
    sentences = []
    for line in _lines(text):
        start = 0
        for boundary in _BOUNDARY.finditer(line):
            if boundary.lastgroup in ("usual", "other") or _ends_sentence(line, start, boundary):
                sentences.append(line[start : boundary.end()])
                start = boundary.end()
        sentences.append(line[start:])
    return [stripped for sentence in sentences if (stripped := sentence.strip())]


def _lines(text: str) -> list[str]:
    """The lines and the items of lists, without their numbers. A sentence that was wrapped stays whole."""
    if not _LAYOUT.search(text):
        return [text]
    layout = _WRAPPED_LINE.sub(" ", text).replace("\r ", "  ")
    if "1. " in layout or "1) " in layout:
        items: list[re.Match[str]] = []
        for number in _ITEM_NUMBER.finditer(layout):
            if int(number[1]) == len(items) + 1:
                items.append(number)
        for item in items if len(items) > 1 else ():
            layout = layout[: item.start()] + "\n" * len(item[0]) + layout[item.end() :]
    return [text[line.start() : line.end()] for line in _LINE.finditer(layout)]


def _ends_sentence(line: str, start: int, boundary: re.Match[str]) -> bool:
    stop, after = line[boundary.start() : boundary.end("stop")], boundary["next"]
    if ".." in stop:
        return False
    if boundary["gap"] and after.isalpha() and not after.islower():  # a capital, or a script that has none
        return True
    number, word = _LAST_WORD.findall(line[max(0, boundary.start() - 12) : boundary.start()])[0]
    if not boundary["gap"]:  # "It broke.Then it leaked", but not "example.com" or "3.5"
        return word.islower() and after.isupper()
    # From a writer who uses capitals, a short word with a stop and then a small letter is an abbreviation.
    if stop == "." and after.islower() and len(word) <= _LONGEST_ABBREVIATION and (number or line[start].isupper()):
        return False
    # A small letter may follow a title that ends in a stop, as in "Mamma Mia! is fun", or a quotation.
    return word.islower() and boundary.end("stop") == boundary.start("gap")


def split_run_on(sentence: str) -> list[str]:
    """Parts short enough to read and to quote, cut at a pause where there is one."""
    if len(sentence) <= LONGEST_SENTENCE:
        return [sentence]
    return [stripped for part in _PART.findall(sentence) if (stripped := part.strip())]
