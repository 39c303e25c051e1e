"""The `opinsum` command. Each subcommand imports its heavy libraries when it runs."""

import io
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, NoReturn

import typer

from opinsum import __version__
from opinsum.cli.console import say, show_log
from opinsum.cli.evaluate import evaluate
from opinsum.cli.info import info
from opinsum.cli.reproduce import download, reproduce
from opinsum.cli.study import ratings, sheets
from opinsum.cli.summarize import summarize
from opinsum.cli.train import train
from opinsum.errors import OpinsumError
from opinsum.exhaustion import memory_advice

_SIGNALLED = 128  # plus the signal's number is the exit status, as in a shell; Typer answers Ctrl-C so too
_STOPS = [stop for stop in signal.Signals if stop.name in ("SIGTERM", "SIGHUP")]

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    summarize,
    train,
    evaluate,
    download,
    reproduce,
    sheets,
    ratings,
    info,
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"opinsum {__version__}")
        raise typer.Exit


@app.callback()
def _describe(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """The consensus of many reviews in one sentence."""


def main(arguments: list[str] | None = None) -> None:
    """Run a subcommand. What the user can put right ends in one line on standard error."""
    show_log()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Line by line, so that results stream down a pipe, and a closed one is noticed before the interpreter exits.
        sys.stdout.reconfigure(encoding="utf-8", errors="replace", newline="", line_buffering=True)
    try:
        with _stopping_tidily(), memory_advice("try a smaller input"):
            app(arguments, prog_name="opinsum")
    except SystemExit as end:
        if end.code in [_SIGNALLED + stop for stop in (signal.SIGINT, *_STOPS)]:
            say("interrupted")
        raise
    except OpinsumError as error:
        _fail(str(error))
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error))


@contextmanager
def _stopping_tidily() -> Iterator[None]:
    """Have a request to stop unwind the stack, as Ctrl-C does, so that scratch files go. A second one is final."""

    def stop(number: int, _: object) -> None:
        signal.signal(number, signal.SIG_DFL)
        sys.exit(_SIGNALLED + number)

    in_charge = threading.current_thread() is threading.main_thread()
    taken = [number for number in _STOPS if in_charge and signal.getsignal(number) == signal.SIG_DFL]  # not nohup's
    for number in taken:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _fail(message: str) -> NoReturn:
    say(f"error: {message}")
    sys.exit(1)
