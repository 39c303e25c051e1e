"""The interpreter runs one program after another, but the members of a team wait for each other: here, as threads."""

import functools
import inspect
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import triton.language as tl  # noqa: F401 (the interpreter patches the language that a kernel's module imports)
from triton.runtime import interpreter

from opinsum.kernels import lstm, team

PATIENCE = 120  # seconds


def run_teams_in_threads(monkeypatch, multiprocessors):
    """One member runs at a time, and gives way at random whenever it looks for a message."""
    builder, own, turn, delays = interpreter.interpreter_builder, threading.local(), threading.Lock(), random.Random(0)
    load = builder.create_masked_load

    def load_after_others(pointers, *arguments):
        if arguments[-1]:  # volatile
            assert time.monotonic() < own.deadline, "a member waited for a message that never came"
            turn.release()
            time.sleep(delays.choice([0.001, 0.001, 0.03]))
            turn.acquire()
        return load(pointers, *arguments)

    def in_threads(program):
        members = []

        def member(index, arguments):
            own.index, own.deadline = index, time.monotonic() + PATIENCE
            with turn:
                program(**arguments)

        @functools.wraps(program)
        def enlist(**arguments):
            members.append(own.index)
            if own.index == tuple(size - 1 for size in builder.grid_dim):
                with ThreadPoolExecutor(len(members)) as threads:
                    list(threads.map(member, members, [arguments] * len(members)))

        enlist.__signature__ = inspect.signature(program)
        return enlist

    index = property(lambda _: own.index, lambda _, value: setattr(own, "index", value))
    monkeypatch.setattr(type(builder), "grid_idx", index, raising=False)
    monkeypatch.setattr(builder, "create_masked_load", load_after_others)
    monkeypatch.setattr(team, "multiprocessors", lambda device: multiprocessors)
    for kernel in (lstm._forward, lstm._backward):
        monkeypatch.setattr(kernel, "rewrite", functools.partial(in_threads, kernel.rewrite()))
