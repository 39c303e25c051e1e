"""Tokens, stems and classes of words."""

import re
import unicodedata
from functools import lru_cache

from opinsum.text.porter import porter_stem

TITLE_MARK = "\ue000"  # a private-use character stands for the subject's title

TOKEN = re.compile(
    r"""
    \ ?+ (
        [A-Za-z][a-z]*+(?=[\ ,]) | ,                        # the common cases first, for speed
      | (?i:it|that|there|what|he|she|who|here|let)'s\b     # a contraction, not a possessive
      | (?:[A-Za-z]\.){2,}                                  # U.S., e.g.
      | (?:Mrs?|Ms|Dr|Jr|St|vs)\. | [A-HJ-Z]\.(?=\ [A-Z])
      | [\u3040-\u30ff\u3400-\u9fff]                      # scripts that put no spaces between words
      | \w+ (?: (?:[-&/] | '(?![sS]\b) | (?<=\d)[.,:](?=\d)) \w+ )*
      | '[sS]\b | -- | \.\.\. | \S | \n
    )
    """,
    re.VERBOSE,
)

_PLAIN_FORMS = {
    **dict.fromkeys("‘’`\x91\x92", "'"),
    **dict.fromkeys("“”\x93\x94", '"'),
    **dict.fromkeys(("—", "–", "\x96", "\x97", " - "), " -- "),
    **dict.fromkeys("[]*\u200b\ufeff" + TITLE_MARK, ""),
    ". . .": "...",
}

NEGATIONS = frozenset(
    """no not never nor neither nothing none without hardly barely cannot can't couldn't won't wouldn't shouldn't
    don't doesn't didn't isn't aren't wasn't weren't hasn't haven't hadn't ain't dont doesnt didnt isnt""".split()  # noqa: SIM905
)

STOP_WORDS = NEGATIONS | frozenset(
    """a an the this that these those each every either both all any some another other others such own same
    i me my myself we us our ourselves you your yours yourself he him his himself she her hers herself it its itself
    they them their theirs themselves one who whom whose which what whatever whoever something anything everything
    someone anyone everyone i'm i've i'd i'll we're we've we'll we'd you're you've you'll you'd they're they've
    they'll they'd it's it'll it'd that's there's what's he's she's who's here's let's 's
    am is are was were be been being have has had having do does did doing done can could may might must shall
    should will would get gets got become becomes seem seems
    about above across after against along among amid around as at before behind below beneath beside between beyond
    by despite down during except for from in into of off on onto out over per since than through throughout to
    toward towards under until up upon via with within
    and but or so yet if because although though while whereas whether unless when where why how then there here
    however still also too very quite rather just only even ever enough more most much many less least few several
    again already always almost often sometimes somewhat mostly perhaps otherwise nevertheless nonetheless else
    now once well really etc e.g. i.e.""".split()  # noqa: SIM905
)

_NUMBER = re.compile(
    r"\d|\b(?:zero|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|dozen|hundred|thousand|[mb]illion"
    r"|first|second|third|fourth|fifth|sixth|seventh|eighth|ninth|tenth)\b"
)
_INFLECTION = re.compile(r"(?<=\w{3})(?:ing|i?e[sd]|'s|e|y|(?<!s)s)$")


def tokenize(text: str) -> list[str]:
    """Words and punctuation in their own case, with plain quotes and dashes. A line break is a token."""
    # By the line, since one ellipsis would send the whole text down the slow path.
    text = "\n".join([unicodedata.normalize("NFKC", line) for line in text.split("\n")])
    for form, plain in _PLAIN_FORMS.items():
        text = text.replace(form, plain)
    return TOKEN.findall(text)


def is_word(token: str) -> bool:
    return token[0].isalnum()


def is_content(word: str) -> bool:
    """Whether a lower-case token carries meaning of its own."""
    return is_word(word) and word not in STOP_WORDS


def is_number(word: str) -> bool:
    return _NUMBER.search(word) is not None


@lru_cache(maxsize=1 << 16)
def root(word: str) -> str:
    """A small word without its inflection: the same for "crash", "crashes" and "crashing"."""
    bare = _INFLECTION.sub("", word)
    return bare[:-1] if len(bare) > 3 and bare[-1] == bare[-2] else bare


@lru_cache(maxsize=1 << 18)
def stem(word: str) -> str:
    """Accents are dropped first, since reviewers often drop them."""
    if not word.isascii():
        word = "".join(letter for letter in unicodedata.normalize("NFD", word) if not "\u0300" <= letter <= "\u036f")
    return porter_stem(word)


def content_stems(text: str) -> set[str]:
    return {stem(word) for word in tokenize(text.lower()) if is_content(word)}
