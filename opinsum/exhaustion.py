"""Running out of memory, told as an error that the user can act on."""

from collections.abc import Iterator
from contextlib import contextmanager

from opinsum.errors import OpinsumError

# PyTorch raises a RuntimeError on either device, and only its words tell the cause.
_SIGNS = {"can't allocate memory": "this machine", "bad_alloc": "this machine", "out of memory": "the GPU"}


@contextmanager
def memory_advice(advice: str) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        place = next((place for sign, place in _SIGNS.items() if sign in str(error)), None)
        if place is None and not isinstance(error, MemoryError):
            raise
        raise OpinsumError(f"{place or 'this machine'} ran out of memory; {advice}") from error
