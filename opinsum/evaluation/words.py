"""Words as the metrics count them.

These are kept apart from the model's tokeniser, so that a change to the model cannot move its own scorer.
"""

import functools
import re

from nltk.stem import PorterStemmer

_LATIN = r"\x00-\u036f\u1e00-\u1eff"
_UNSPACED = r"\u3041-\u3096\u30a1-\u30fa\u4e00-\u9fff"  # kana and Chinese characters: each counts as a word
# Latin text is cut as ROUGE-1.5.5 cuts it, at anything but ASCII letters and digits. It would drop other scripts.
_WORD = re.compile(rf"[a-z0-9]+|[{_UNSPACED}]|[^\W{_LATIN}{_UNSPACED}]+")

stem = functools.lru_cache(maxsize=1 << 17)(PorterStemmer().stem)


def words(text: str) -> list[str]:
    """Lower-cased runs of letters and digits."""
    return _WORD.findall(text.lower())


def content_words(text_words: list[str]) -> set[str]:
    """All but stop words and ASCII words of one or two letters."""
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS  # training needs only BLEU from this package

    return {word for word in set(text_words) - ENGLISH_STOP_WORDS if len(word) > 2 or not word.isascii()}


def content_stems(text_words: list[str]) -> set[str]:
    return set(map(stem, content_words(text_words)))
