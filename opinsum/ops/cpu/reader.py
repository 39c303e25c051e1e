"""The reader's whole network in one native call, for inference."""

from collections.abc import Sequence

from torch import Tensor

from opinsum import _cpu


class Reader:
    """Packs a copy of the weights. `cells` are as for `Layer`, and a head is the weight and bias of two layers."""

    def __init__(
        self,
        cells: Sequence[Sequence[Tensor | None]],
        on_token: Sequence[Tensor],
        on_clause: Sequence[Tensor],
        meaning: Tensor,
        quantized: bool,
    ) -> None:
        self._native = _cpu.reader(cells, on_token, on_clause, meaning, quantized)
        self._token_size, self._clause_size, self._meaning_size = len(on_token[-1]), len(on_clause[-1]), len(meaning)

    def __call__(
        self, vectors: Tensor, tokens: Tensor, clause_starts: Tensor, first_clauses: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`tokens` are rows of `vectors`. Every row costs a product and 4 KB, so pass only those that are used."""
        clauses = len(clause_starts) - 1
        outputs = (
            vectors.new_empty(len(tokens), self._token_size),
            vectors.new_empty(clauses, self._clause_size),
            vectors.new_empty(clauses, self._meaning_size),
        )
        self._native.run(vectors, tokens, clause_starts, first_clauses, *outputs)
        return outputs
