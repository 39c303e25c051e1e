"""One rating, however it is written."""

import re
from functools import lru_cache
from typing import NamedTuple

SCALE_IN_NAME = re.compile(r"(?:\b[01]\s*(?:-|–|to)\s*|out[ _]of[ _]|/\s*)(\d{1,3})\b", re.IGNORECASE)

_NUMBER = r"\d{1,9}(?:[.,]\d+)?(?:e[-+]?\d\d?)?"
_RATING = re.compile(
    rf"""(?:(?:rated|rating|score):?\s*)?
    (?P<number>[-+]?{_NUMBER})\s*(?P<half>½)?
    (?P<stars>[\s-]*(?:stars?|sterne?n?|étoiles?|estrellas?|estrelas?|stell[ae]|sterren|[★⭐]))?
    (?:\s*(?:/|out\ of|of|von|sur|de|su|van)\s*(?P<out_of>{_NUMBER})|\s*(?P<percent>%))?
    (?P<label>[\s.:=(–—-]+[^\W\d][^\d]*|[\s.★☆⭐]*)""",
    re.IGNORECASE | re.VERBOSE,
)
_DRAWN = re.compile(r"(?P<full>[★⭐🌟*]*)(?P<half>½?)(?P<empty>[☆✩]*)")
_LABEL_MARK = re.compile(r"\s*[-–—:=(.]")
_LONGEST = 80


class Rating(NamedTuple):
    """`out_of` is 0 where the rating does not state its scale. Stars are out of 5, unless some have more."""

    number: float
    out_of: float = 0
    in_stars: bool = False


@lru_cache(maxsize=4096)
def as_rating(text: str) -> Rating | None:
    """Reads 4, 4,5, 3½, 8/10, 80%, "Rated 4 out of 5", "4 stars", "5 - Excellent" and "★★★★☆"."""
    if not text or len(text) > _LONGEST:
        return None
    text = text.replace("\ufe0f", "").replace("−", "-")  # emoji carry the first; the second is a true minus
    if drawn := _DRAWN.fullmatch(text.replace(" ", "")):
        stars = len(drawn["full"]) + len(drawn["half"]) / 2
        return Rating(stars, 10 if drawn["empty"] and len(drawn[0]) == 10 else 0, True) if stars else None
    if not (match := _RATING.fullmatch(text)):
        return None
    out_of = 100 if match["percent"] else _as_number(match["out_of"] or "0")
    is_counted = any(map(str.isalpha, match["label"])) and not _LABEL_MARK.match(match["label"])
    if (match["out_of"] and not out_of) or (is_counted and not (out_of or match["stars"])):
        return None  # 3/0, or "3 people"
    return Rating(_as_number(match["number"]) + bool(match["half"]) / 2, out_of, bool(match["stars"]))


def _as_number(text: str) -> float:
    return float(text.replace(",", "."))
