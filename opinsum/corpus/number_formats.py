"""A number as a spreadsheet shows it, for the formats that ids and ratings have: 000, 0.00, "SKU-"0000, 0%."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from functools import lru_cache

BUILT_IN = {"1": "0", "2": "0.00", "3": "#,##0", "4": "#,##0.00", "9": "0%", "10": "0.00%"}

_LITERAL = r'"[^"]*"|\\.|[-+ ()$%]'
_FORMAT = re.compile(rf"((?:{_LITERAL}|[#0]|,(?=[#0]))*[#0])(?:\.(0*)(#*))?((?:{_LITERAL})*)(?:;.*)?")
_TOKEN = re.compile(rf"{_LITERAL}|.")
_EXACT = Context(prec=500, rounding=ROUND_HALF_UP)
_LONGEST_FORMAT = 255


def is_plain_number_format(code: str) -> bool:
    return len(code) <= _LONGEST_FORMAT and _FORMAT.fullmatch(code) is not None


@lru_cache(maxsize=4096)
def show(number: str, code: str) -> str:
    """`number` is not negative. A format that is not plain leaves it as it is."""
    if not (match := _FORMAT.fullmatch(code)) or number.count(".") > 1:
        return number
    before, after = _TOKEN.findall(match[1]), _TOKEN.findall(match[4])
    zeros, optional = len(match[2] or ""), len(match[3] or "")
    value = (
        Decimal(number).scaleb(2 * ("%" in after), _EXACT).quantize(Decimal(10) ** -(zeros + optional), context=_EXACT)
    )
    whole, _, fraction = format(value, ",f" if "," in before else "f").partition(".")
    fraction = fraction.rstrip("0").ljust(zeros, "0")
    return _fill(before, whole.lstrip("0")) + (f".{fraction}" if fraction else "") + "".join(map(_literal, after))


def _fill(tokens: list[str], digits: str) -> str:
    """From the right, a digit for each 0 or #. The first of them takes all that are left."""
    first = next(index for index, token in enumerate(tokens) if token in "0#")
    shown = ""
    for index, token in reversed(list(enumerate(tokens))):
        if token in "0#":
            cut = 0 if index == first else -1
            shown, digits = (digits[cut:] or token.strip("#")) + shown, digits[:cut]
        elif token != ",":
            shown = _literal(token) + shown
    return shown


def _literal(token: str) -> str:
    return token[1:] if token.startswith("\\") else token.strip('"')
