"""HTML, Markdown, forum codes and terminal colours to plain text."""

import html
import re
from html.parser import HTMLParser

_BLOCKS = frozenset(
    """address article blockquote body br dd div dl dt footer h1 h2 h3 h4 h5 h6 header hr html li ol p pre section
    table td th tr ul""".split()  # noqa: SIM905
)
_HIDDEN = frozenset({"script", "style"})
_INLINE = frozenset("a b big code del em font i img mark s small span strike strong sub sup u".split())  # noqa: SIM905
_TAG = re.compile(rf"</?(?:{'|'.join(_BLOCKS | _HIDDEN | _INLINE)})(?:\s[^<>]*)?/?>", re.IGNORECASE)
_FORUM_BLOCK = re.compile(r"\[/?(?:h\d|o?list|\*|quote|hr|table|t[rdh])(?:=[^\[\]]*)?\]", re.IGNORECASE)
_FORUM_LETTER = re.compile(r"\[/?([bius])\]", re.IGNORECASE)
_FORUM_INLINE = re.compile(r"\[/?(?:url|strike|spoiler|color|size|code)(?:=[^\[\]]*)?\]", re.IGNORECASE)
_TERMINAL_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LINK = re.compile(r"!?\[([^\[\]\n]*)\]\(https?://[^()\s]*\)")
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3}|__)(?=\w)([^*_\n]{1,200})(?<=\S)\1(?![\w*])")


class _Text(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self.hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self.hidden = tag in _HIDDEN

    def handle_endtag(self, tag: str) -> None:
        self.hidden = False
        if tag in _BLOCKS:
            self.parts.append("\n\n")

    def handle_data(self, data: str) -> None:
        if not self.hidden:
            self.parts.append(data)


def _without_letter_codes(text: str) -> str:
    """One that is never closed is an editor's, as in "[B]ut it drag[s]"."""
    closed = {code[1].lower() for code in _FORUM_LETTER.finditer(text) if "/" in code[0]}
    return _FORUM_LETTER.sub(lambda code: "" if code[1].lower() in closed else code[0], text)


def plain_text(text: str) -> str:
    """What a reader would see. A block, such as a paragraph or a list's item, gets a line of its own."""
    if "&" in text:
        text = html.unescape(text)
    if "<" in text and _TAG.search(text):
        parser = _Text()
        parser.feed(text.replace("&", "&amp;"))
        parser.close()
        text = "".join(parser.parts)
    if "[" in text:
        text = _TERMINAL_COLOUR.sub("", text)
        text = _FORUM_INLINE.sub("", _FORUM_BLOCK.sub("\n\n", _LINK.sub(r"\1", text)))
        text = _without_letter_codes(text)
    if "*" in text or "__" in text:
        text = _EMPHASIS.sub(r"\2", text)
    return text
