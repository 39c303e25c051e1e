"""What the check found on a card, and so which kernel each op gets."""

from collections.abc import Iterable
from typing import NamedTuple

TRITON, CUDA, CUBLAS, GRAPHS = "Triton", "CUDA", "cuBLAS", "CUDA graphs"
# The most hidden units, or attention features, that the CUDA kernels serve.
WIDEST_CUDA = 256
KERNELS = {
    "lstm": (TRITON, CUDA),
    "decoder": (TRITON, CUDA),
    "search": (TRITON,),
    "attention": (TRITON,),
    "linear": (TRITON, CUBLAS),
    "loss": (TRITON,),
    "beam_topk": (TRITON,),
    "adagrad": (TRITON,),
}
# Not an op: whole searches and training steps, replayed with the kernels that passed.
REPLAY = "replay"


class Result(NamedTuple):
    """`failure` ends a sentence about the kernel, and is None if it passed. Only kernels that compete are timed."""

    op: str
    kernel: str
    failure: str | None = None
    seconds: float | None = None
    lasting: bool = True  # false if the machine, and not the kernel, may be to blame


class Verdict:
    def __init__(self, results: Iterable[Result] = (), obstacle: str | None = None) -> None:
        """An `obstacle` is the reason why no kernel could be tried."""
        self.results, self.obstacle = list(results), obstacle
        self._passed: dict[str, list[str]] = {}
        for result in sorted(self.results, key=lambda result: result.seconds or 0):
            if result.failure is None:
                self._passed.setdefault(result.op, []).append(result.kernel)
        self.is_complete = all(self.kernels(op, wide=True) for op in KERNELS)

    @classmethod
    def trusting(cls, **preferred: str) -> "Verdict":
        """As if every Triton kernel had passed, but for these ops' own choices. Wide work still needs Triton."""
        pairs = [*preferred.items(), *((op, TRITON) for op in KERNELS if preferred.get(op, CUDA) == CUDA)]
        return cls(Result(*pair) for pair in pairs)

    def with_replay(self) -> "Verdict":
        return Verdict([*self.results, Result(REPLAY, GRAPHS)])

    def kernels(self, op: str, wide: bool = False) -> list[str]:
        """Those that passed, fastest first. `wide` work is beyond WIDEST_CUDA."""
        return [kernel for kernel in self._passed.get(op, ()) if not (wide and kernel == CUDA)]

    def reason(self) -> str | None:
        """Why some work has no kernel, if that is so."""
        failed = [result for result in self.results if result.failure and not self.kernels(result.op, wide=True)]
        if not failed:
            return self.obstacle
        more = f", and {len(failed) - 1} more failed" if len(failed) > 1 else ""
        return f"{failed[0].op} in {failed[0].kernel} {failed[0].failure}{more}; see `opinsum info`"

    def rows(self) -> list[tuple[str, ...]]:
        """(op, kernel, outcome) for each trial."""
        if self.obstacle:
            return [(f"not run: {self.obstacle}",)]
        return [
            (op, kernel, failure or ("passed" if seconds is None else f"passed, {seconds * 1e3:.2f} ms"))
            for op, kernel, failure, seconds, _ in self.results
        ]

    def describe(self) -> dict[str, str]:
        """What each op runs on."""
        chosen = {}
        for op in (*KERNELS, REPLAY):
            fastest, widest = ([*self.kernels(op, wide), "plain PyTorch"][0] for wide in (False, True))
            chosen[op] = fastest if fastest == widest else f"{fastest} up to {WIDEST_CUDA} units, else {widest}"
        return chosen
