"""Messages and progress, all on standard error."""

import logging
import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from rich.console import Console

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 30


@cache
def _console() -> "Console":
    from rich.console import Console

    return Console(stderr=True, markup=False, emoji=False, highlight=False, soft_wrap=True)


def say(message: str) -> None:
    """Print one line, above the progress bar if there is one."""
    _console().print("".join(char if char.isprintable() else " " for char in message))


def _speaks() -> bool:
    """Of the processes that torchrun starts, only the first reports."""
    return os.environ.get("RANK", "0") == "0"


class _Say(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def show_log() -> None:
    """Show what the package logs at INFO and above."""
    log = logging.getLogger("opinsum")
    log.setLevel(logging.INFO if _speaks() else logging.ERROR)
    log.handlers = [_Say()]


@contextmanager
def progress(description: str, total: int | None = None) -> Iterator[Callable[..., None]]:
    """Show a bar or, in a log, an occasional line. Yields `update(advance=, completed=, total=, description=)`."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

    console = _console()
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,  # Rich would rewrite the results, and drop whatever precedes a carriage return
    )
    bar.add_task(description, total=total)
    [task] = bar.tasks
    last_line = time.monotonic()

    def update(**changes: Any) -> None:
        nonlocal last_line
        bar.update(task.id, **changes)
        if _speaks() and not console.is_interactive and time.monotonic() - last_line > _SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            say(f"{task.description}: {task.completed:,.0f}" + (f" of {task.total:,.0f}" if task.total else ""))

    with bar if _speaks() and console.is_interactive else nullcontext():
        yield update


def counted(items: Iterable[Item], update: Callable[..., None]) -> Iterator[Item]:
    """The items, advancing a bar as each is made."""
    for item in items:
        update(advance=1)
        yield item
