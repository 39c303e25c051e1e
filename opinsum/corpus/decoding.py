"""Bytes to text. Nearly any bytes pass for Windows-1252, so that reading is refused unless it looks right."""

import logging
import re

from charset_normalizer import from_bytes

from opinsum.errors import OpinsumError

log = logging.getLogger(__name__)

_UNASKED = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
_REMEDY = "name its encoding with --encoding, or save it as UTF-8"
_REPLACED = "\ufffd"

_UTF8_CHARACTER = re.compile(rb"[\xc2-\xc5][\x80-\xbf]|\xe2[\x80-\x9e]|\xf0\x9f|\xef\xbb\xbf")
_WORD_OUTSIDE_ASCII = re.compile(r"[A-Za-z]?[^\0-\x7f](?:[A-Za-z]|[^\0-\x7f])*")
_OTHER_SCRIPT = re.compile(r"[À-ÿ]{4}")
_MISPLACED = re.compile(r"[a-z][À-ÖØ-ÞŠŒŽŸ‚]|[^\W\d][¹³¿¡±¶¼¾¥¯¤¦§¬¸ƒ†‡ˆ‰][^\W\d]|[‚ƒ†‡ˆ‰¤¥¦¬¯¸][^\0-\x7f]")
_ALPHABETS = ["àâæçéèêëîïôœùûüÿ", "áàâãçéêíóôõúüñ", "àèéìíïòóùúç", "äöüßåæøéó", "áðéíóúýþæö", "äöõüšž"]
_WORDS_LOOKED_AT = 5000


def check_encoding(encoding: str) -> None:
    try:
        b"a".decode(encoding, "replace")
    except (LookupError, ValueError):
        raise OpinsumError(f"no encoding is named {encoding!r}; some are utf-8, cp1251, gbk and shift_jis") from None


def decode(data: bytes, name: str, encoding: str | None) -> str:
    text = _decode_as(data, name, encoding) if encoding else _decode_unasked(data, name)
    if (nul := text.find("\0")) >= 0:
        raise OpinsumError(f"{name}, line {_line(text, nul)}: a NUL byte, so this may not be text; {_REMEDY}")
    return text


def _decode_unasked(data: bytes, name: str) -> str:
    # The smallest sample, so that valid UTF-8 is never outvoted for being full of emoji or symbols.
    best = from_bytes(
        data, steps=1, chunk_size=1, threshold=10, cp_isolation=_UNASKED, preemptive_behaviour=False
    ).best()
    if best is not None and (best.encoding != "cp1252" or b"\0" in data):
        return str(best)
    _, good, bad = _read_as(data, "utf-8")
    has_utf8 = good > bad or _UTF8_CHARACTER.search(data)
    if best is not None and not has_utf8 and _is_western(str(best)):
        return str(best)
    place = f"{name}, line {_first_bad_line(data, 'utf-8')}"
    if has_utf8 and not _is_garbled(good, bad):
        raise OpinsumError(
            f"{place}: a byte that is not UTF-8 among text that is; mend it, "
            f"give --encoding utf-8 to read it as {_REPLACED}, or name another encoding"
        )
    raise OpinsumError(f"{place}: not text in UTF-8, UTF-16 or Windows-1252; {_REMEDY}")


def _is_western(text: str) -> bool:
    """Whether nine in ten of the words outside ASCII could be of a language that Windows-1252 was made for."""
    words = [word[0] for word, _ in zip(_WORD_OUTSIDE_ASCII.finditer(text), range(_WORDS_LOOKED_AT), strict=False)]
    odd = 0
    for word in words:
        accents = set(re.findall("[ß-öø-ÿœšž]", word.lower()))
        odd += bool(_MISPLACED.search(word)) or not any(map(accents.issubset, _ALPHABETS))
    return 10 * odd <= len(words) and all(len(set(run)) == 1 for run in _OTHER_SCRIPT.findall(text))


def _decode_as(data: bytes, name: str, encoding: str) -> str:
    text, good, bad = _read_as(data, encoding)
    place = f"{name}, line {_first_bad_line(data, encoding)}" if bad else name
    if _is_garbled(good, bad):
        raise OpinsumError(f"{place}: not text in {encoding}; {_REMEDY}")
    if bad:
        log.warning(f"characters that are not {encoding} are read as {_REPLACED}: {bad:,} (first: {place})")
    return text


def _read_as(data: bytes, encoding: str) -> tuple[str, int, int]:
    """The text with its bad bytes marked, and the counts of good and bad characters outside ASCII."""
    text = data.decode(encoding, "replace").removeprefix("\ufeff")
    bad = text.count(_REPLACED) - data.decode(encoding, "ignore").count(_REPLACED) if _REPLACED in text else 0
    return text, len(text) - len(text.encode("ascii", "ignore")) - bad, bad


def _is_garbled(good: int, bad: int) -> bool:
    return bad > max(good, 1)


def _first_bad_line(data: bytes, encoding: str) -> int:
    try:
        data.decode(encoding)
    except UnicodeDecodeError as error:
        data = data[: error.start]
    before = data.decode(encoding, "replace")
    return _line(before, len(before))


def _line(text: str, position: int) -> int:
    return (text.count("\n", 0, position) or text.count("\r", 0, position)) + 1
