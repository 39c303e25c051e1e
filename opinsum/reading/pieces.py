"""Words to word pieces, so that a word that the reader never met still has a vector."""

import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain, repeat

import numpy as np
from scipy.sparse import csr_array
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from opinsum.text.arrays import offsets

_MOST_PIECES = 8  # of a word


class Pieces:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._rows = {name: row for row, name in enumerate(names)}
        self._tokenizer = Tokenizer(models.WordPiece(self._rows, unk_token="[UNK]"))
        self._tokenizer.normalizer = normalizers.BertNormalizer()
        self._tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()

    def of(self, words: Sequence[str]) -> csr_array:
        """Words by pieces: the weights that sum the pieces' vectors to each word's."""
        pieces = list(map(_pieces_of, repeat(self), words))
        counts = np.fromiter(map(len, pieces), np.int64, len(pieces))
        weights = np.repeat(counts.clip(1).astype(np.float32) ** -0.5, counts)
        columns = np.fromiter(chain.from_iterable(pieces), np.int64, len(weights))
        return csr_array((weights, columns, offsets(counts)), shape=(len(words), len(self.names)))

    def cut(self, word: str) -> Sequence[int]:
        if not (word.isascii() and word.isalnum()):
            return self._tokenizer.encode(_spelt_out(word)).ids
        small = word.lower()  # which is all that the tokenizer's first steps would do, far more slowly
        if small in self._rows:
            return [self._rows[small]]
        return [piece.id for piece in self._tokenizer.model.tokenize(small)]


@lru_cache(maxsize=1 << 16)
def _pieces_of(pieces: Pieces, word: str) -> tuple[int, ...]:
    return tuple(pieces.cut(word)[:_MOST_PIECES])


def _spelt_out(word: str) -> str:
    """An emoji is read by its name, such as "thumbs up sign"."""
    if word.isascii():
        return word.replace(" ", "")
    if len(word) == 1 and unicodedata.category(word) == "So":
        return unicodedata.name(word, "")
    return unicodedata.normalize("NFKC", word.encode(errors="replace").decode()).replace("’", "'").replace(" ", "")
