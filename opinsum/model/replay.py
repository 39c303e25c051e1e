"""Runs a search until every beam has ended."""

from collections.abc import Callable, Iterator
from typing import Any

from opinsum.ops.search import Beams, has_ended


def run_search(model: Any, search: Callable[..., Iterator[Beams]], limits: Any, *inputs: Any) -> Beams:
    for beams in search(limits, *inputs):
        if has_ended(beams).all():
            break
    return beams
