"""Where no gradient is wanted, a layer or a search on the CPU is one native call: in float32, or quantized in int8."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import repeat
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor

from opinsum.model import beam_search
from opinsum.model.beam_search import Limits
from opinsum.model.layers import PeepholeLSTM, PeepholeLSTMCell, _Cells
from opinsum.model.replay import Progress
from opinsum.model.seq2seq import Seq2Seq
from opinsum.model.source import Source
from opinsum.ops.checks import checked_lengths
from opinsum.ops.dispatch import backend, is_exact
from opinsum.ops.lstm import Spans, State
from opinsum.ops.modes import is_cpu_inference
from opinsum.ops.search import Rules, WordInput

T = TypeVar("T")

_NAMES = "weight_ih", "weight_hh", "weight_ch", "bias_ih", "bias_hh"


class Kept(Generic[T]):
    """What was made from some weights, until they are seen to change. A copy or a pickle of it starts empty."""

    def __init__(self) -> None:
        self._entries: dict[str, tuple[object, list[Tensor], T]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), ()

    def get(self, name: str, weights: Sequence[Tensor | None], make: Callable[[], T], contents: object = None) -> T:
        """Torch counts most changes to a weight. Those that it misses must show in `contents`, if they matter."""
        stamp = contents, [(x.data_ptr(), 0 if x.is_inference() else x._version) for x in weights if x is not None]
        entry = self._entries.get(name)
        if entry is None or entry[0] != stamp:
            # The weights' memory is held, so that no later weight can take its address.
            entry = self._entries[name] = stamp, [x.detach() for x in weights if x is not None], make()
        return entry[2]


class InferringCells(_Cells):
    """Keeps its weights packed. Float32 ones are checksummed on each call: torch misses an edit through `.data`."""

    _float32: Kept[Any] | None = None
    int8: Kept[Any] | None = None

    def extra_repr(self) -> str:
        return super().extra_repr() + (", int8" if self.int8 else "")

    def _run(
        self, suffixes: list[str], rows: Tensor, spans: Spans, state: State | None, shift: Tensor | None = None
    ) -> tuple[Tensor, State | None]:
        layer = self._native(suffixes) if shift is None and is_cpu_inference(rows, *(state or ())) else None
        return super()._run(suffixes, rows, spans, state, shift) if layer is None else layer(rows, spans, state)

    def cell_weights(self, suffixes: list[str]) -> list[list[Tensor | None]]:
        """Each direction's weights, as the kernels take them."""
        return [[self._weight(name, suffix) for name in _NAMES] for suffix in suffixes]

    def _native(self, suffixes: list[str]) -> Any:
        """The packed layer, or None if its weights need torch's own ops."""
        cells = self.cell_weights(suffixes)
        weights = [x for cell in cells for x in cell if x is not None]
        if not is_cpu_inference(*weights):
            return None
        kernels = backend(weights[0])
        if self.int8 is not None:
            return self.int8.get(suffixes[0], weights, lambda: kernels.Layer(cells, quantized=True))
        if self._float32 is None:
            self._float32 = Kept()
        exact = is_exact(weights[0])
        contents = exact, kernels.fingerprint(weights)
        return self._float32.get(suffixes[0], weights, lambda: kernels.Layer(cells, exact), contents)

    def _is_routine(self, input: Any, axes: int, hx: State | None) -> bool:
        """Whether a call can skip the general checks and views, which cost more than a small layer does."""
        if not isinstance(input, Tensor) or not is_cpu_inference(input, *(hx or ())):
            return False
        fits = input.dim() == axes and input.shape[-1] == self.input_size and not torch.is_autocast_enabled("cpu")
        return fits and all(x.dtype == torch.float32 for x in (input, *(hx or ())))

    def _weight(self, name: str, suffix: str) -> Tensor | None:
        if name + suffix in self._parameters:  # several times as fast as getattr
            return self._parameters[name + suffix]
        absent = (name == "weight_ch" and self.peephole == "none") or (name.startswith("bias") and not self.bias)
        return None if absent else getattr(self, name + suffix)


class InferringCell(InferringCells, PeepholeLSTMCell):
    def _shortcut(self, input: Any, hx: State | None, lengths: Tensor | None = None) -> State | None:
        if not (self._is_routine(input, 2, hx) and self.weight_ih.dtype == torch.float32):
            return None
        if not _has_shape(hx, input.shape[0], self.hidden_size) or (layer := self._native([""])) is None:
            return None
        _, (h, c) = layer.padded(input[None], False, None, hx and (hx[0][None], hx[1][None]))
        return h[0], c[0]


class InferringLSTM(InferringCells, PeepholeLSTM):
    def _shortcut(self, input: Any, hx: State | None, lengths: Tensor | None = None) -> tuple[Tensor, State] | None:
        if not (self._is_routine(input, 3, hx) and self.weight_ih_l0.dtype == torch.float32):
            return None
        states, batch = self.num_layers * (1 + self.bidirectional), input.shape[not self.batch_first]
        if (self.dropout and self.training) or not _has_shape(hx, states, batch, self.hidden_size):
            return None
        layers = [self._native(suffixes) for suffixes in self._suffixes]
        return None if None in layers else self._through(layers, input, hx, lengths)

    def _through(self, layers: list[Any], input: Tensor, hx: State | None, lengths: Any) -> tuple[Tensor, State]:
        if lengths is not None:
            by_row = input if self.batch_first else input.transpose(0, 1)
            lengths = checked_lengths("lengths", torch.as_tensor(lengths), by_row)
        if len(layers) == 1:
            return layers[0].padded(input, self.batch_first, lengths, hx)
        states = zip(hx[0].chunk(len(layers)), hx[1].chunk(len(layers)), strict=True) if hx else repeat(None)
        finals = []
        for layer, state in zip(layers, states, strict=False):
            input, final = layer.padded(input, self.batch_first, lengths, state)
            finals.append(final)
        h, c = map(torch.cat, zip(*finals, strict=True))
        return input, (h, c)


def _has_shape(hx: State | None, *shape: int) -> bool:
    return hx is None or (len(hx) == 2 and hx[0].shape == hx[1].shape == shape)


class InferringSeq2Seq(Seq2Seq):
    int8: Kept[Any] | None = None

    def _search(self, limits: Limits, *inputs: Any) -> Iterator[Progress]:
        ids, lengths, features, word_bonus, use_once, *prefix = inputs
        if any(x is not None for x in prefix) or not self._searches_at_once(ids):
            yield from super()._search(limits, *inputs)
            return
        source = self._encode(Source(ids, lengths, features).cleared(), dropout=False)
        word_weight, bias, weights = self._decoder_weights(source)
        words = WordInput(self._word_vectors(), word_weight, bias.expand(len(ids), -1))
        heads = [(None, None) if x is None else (x.weight, x.bias) for x in (self.readout, self.copy_gate)]
        output = self._weight_and_bias()
        pack = partial(backend(ids).Search, words, weights, *heads, output, is_exact(word_weight), bool(self.int8))
        used = *words[:2], *weights, *heads[0], *heads[1], *output
        search = pack() if self.int8 is None else self.int8.get("search", used, pack)
        bonus = beam_search.full_bonus(word_bonus, self.output_bias)
        rules = Rules(bonus, limits.min_length, limits.max_length, limits.no_repeat_ngram, use_once)
        beams = search(words.bias, source.memory, source.ids, rules, limits.beam_size)
        yield from repeat((beams, partial(beam_search.ranked, bonus=bonus, limits=limits)))

    def _searches_at_once(self, ids: Tensor) -> bool:
        if not (self._is_lstm and is_cpu_inference(ids, *self.parameters()) and self.is_as_built()):
            return False
        reads_last_word = self.tag_factors is not None and self.tag_factors.transitions
        return self._decoder_is_plain() and self._output_is_plain() and not reads_last_word
