"""Words to word pieces, so that a word that the reader never met still has a vector."""

import unicodedata
from collections.abc import Sequence
from itertools import chain

import numpy as np
from scipy.sparse import csr_array
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers

from opinsum.text.arrays import offsets

_MOST_PIECES = 8  # of a word


class Pieces:
    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._tokenizer = Tokenizer(models.WordPiece({name: row for row, name in enumerate(names)}, unk_token="[UNK]"))
        self._tokenizer.normalizer = normalizers.BertNormalizer()
        self._tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()

    def of(self, words: Sequence[str]) -> csr_array:
        """Words by pieces: the weights that sum the pieces' vectors to each word's."""
        encoded = self._tokenizer.encode_batch_fast([_spelt_out(word) for word in words])
        pieces = [encoding.ids[:_MOST_PIECES] for encoding in encoded]
        counts = np.fromiter(map(len, pieces), np.int64, len(pieces))
        weights = np.repeat(counts.clip(1).astype(np.float32) ** -0.5, counts)
        columns = np.fromiter(chain.from_iterable(pieces), np.int64, len(weights))
        return csr_array((weights, columns, offsets(counts)), shape=(len(words), len(self.names)))


def _spelt_out(word: str) -> str:
    """An emoji is read by its name, such as "thumbs up sign"."""
    if word.isascii():
        return word.replace(" ", "")
    if len(word) == 1 and unicodedata.category(word) == "So":
        return unicodedata.name(word, "")
    return unicodedata.normalize("NFKC", word.encode(errors="replace").decode()).replace("’", "'").replace(" ", "")
