"""What a column's name says about it, and how a name that the user gave is matched."""

import re
from collections.abc import Sequence
from fnmatch import fnmatchcase

_OPINIONS = {"review", "comment", "feedback"}
_BODIES = {"text", "body", "content"}
_TEXT_NAMES = _OPINIONS | _BODIES | {"unit", "reviewtext", "reviewbody", "reviewcontent"}
_OTHER_VOICES = {"reply", "replie", "owner", "seller", "developer", "merchant", "vendor", "management", "admin"}
_PERSONAL = {"name", "email", "mail", "address", "addres"}
_LABELS = {"title", "headline", "subject", "id", "url", "link", "date", "author", "total", "count", "num", "number"}
_SUBJECTS = {"product", "item", "film", "movie", "book", "hotel", "company", "app", "location", "question", "topic"}
_DESCRIPTIONS = {"description", "desc", "summary", "synopsi", "plot", "about", "feature", "specification", "bio"}
_PROMPT = re.compile(r"[?？]|^\W*(?:\w?\d+\W+)?(?:please|describe|tell us|what|how|why|any|anything) \S+ \S", re.I)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_LISTED_COLUMNS = 40


def fold(name: str) -> str:
    return re.sub(r"[\s_\ufeff-]", "", name).casefold()


def words_of(name: str) -> list[str]:
    """Lower case and without a last s: `reviewText` and `Reviews.text` both give review, text."""
    return [word.lower().removesuffix("s") for word in _WORD.findall(name)]


def matches(wanted: str, names: Sequence[str]) -> list[str]:
    """The exact name; or else those that differ in case and spacing; or else those that fit it as a pattern."""
    if wanted in names:
        return [wanted]
    folded = fold(wanted)
    pattern = folded.replace("[", "[[]")  # survey tools put brackets in names
    return [name for name in names if fold(name) == folded] or [
        name for name in names if "*" in wanted and fnmatchcase(fold(name), pattern)
    ]


def listed(names: Sequence[str], things: str = "columns") -> str:
    shown = ", ".join(repr(name[:60]) for name in names[:_LISTED_COLUMNS])
    return f"the {things} are {shown}{', ...' if len(names) > _LISTED_COLUMNS else ''}"


def is_text_name(name: str) -> bool:
    """Whether it is one of the few names that mark a row as a header, such as `review`."""
    return fold(name).removesuffix("s") in _TEXT_NAMES


def names_review_body(name: str) -> bool:
    """Such as `review_text`, which cannot be a headline."""
    return "".join(words_of(name)) in {f"review{body}" for body in _BODIES}


def names_reviews(name: str) -> bool:
    """Such as `review`, `Customer comments` or `feedback_text`."""
    words = words_of(name)
    if words and words[-1] in _BODIES | {"description"}:
        words.pop()
    return is_text_name(name) or (0 < len(words) <= 3 and words[-1] in _OPINIONS and not names_other_text(name))


def names_other_text(name: str) -> bool:
    """Whether it names a reply, a headline, a subject or the like."""
    words = words_of(name)
    if is_question(name):
        return any(word in _PERSONAL for word in words[-2:]) and "your" in words
    is_reply = "response" in words and not set(words) <= {"response", "text", "open", "ended", "survey", "customer"}
    is_subject = len(words) == 1 and words[0] in _SUBJECTS
    return is_reply or is_subject or not (_OTHER_VOICES | _PERSONAL | _LABELS).isdisjoint(words)


def names_description(name: str) -> bool:
    """Some exports keep a review under such a name, and others the seller's own words."""
    return not (is_question(name) or names_reviews(name) or _DESCRIPTIONS.isdisjoint(words_of(name)))


def is_question(name: str) -> bool:
    return bool(_PROMPT.search(name))
