"""What larger models say of the training text: MiniLM's vectors and spaCy's parts of speech."""

import math
from itertools import pairwise

import numpy as np
import onnxruntime
import torch
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from opinsum.reading.network import SIZE, Tag
from opinsum.text.clauses import Clauses

MINILM, MINILM_ONNX = "sentence-transformers/all-MiniLM-L6-v2", "Xenova/all-MiniLM-L6-v2"
MINILM_SIZE = 384
_BATCH_TOKENS = 1024
_FIRST_WHOLE_WORD = 1996  # before it are markers and single characters
_TAGS = {
    "NN": Tag.NOUN,
    "NNS": Tag.PLURAL,
    "VBN": Tag.PARTICIPLE,
    **dict.fromkeys(["NNP", "NNPS"], Tag.NAME),
    **dict.fromkeys(["JJ", "JJR", "JJS"], Tag.ADJECTIVE),
    **dict.fromkeys(["VB", "VBD", "VBG", "VBP", "VBZ", "MD"], Tag.VERB),
    **dict.fromkeys(["RB", "RBR", "RBS"], Tag.ADVERB),
}


class MiniLM:
    """all-MiniLM-L6-v2 on ONNX Runtime, in int8 unless another `file` is named."""

    def __init__(self, file: str = "model_quantized.onnx") -> None:
        self.tokenizer = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json"))
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(256)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        self.session = onnxruntime.InferenceSession(hf_hub_download(MINILM_ONNX, f"onnx/{file}"), options)

    def embed(self, texts: list[str]) -> np.ndarray:
        """Texts of one length go together, so nothing is padded."""
        ids = [encoding.ids for encoding in self.tokenizer.encode_batch_fast(texts)]
        lengths, vectors = np.array([len(row) for row in ids]), np.zeros((len(ids), MINILM_SIZE), np.float32)
        for length in np.unique(lengths):
            alike = np.flatnonzero(lengths == length)
            for rows in np.array_split(alike, math.ceil(len(alike) * length / _BATCH_TOKENS)):
                batch = np.array([ids[row] for row in rows])
                inputs = {"input_ids": batch, "attention_mask": np.ones_like(batch), "token_type_ids": 0 * batch}
                vectors[rows] = self.session.run(None, inputs)[0].mean(1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def principal(vectors: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """The vectors along the SIZE directions in which the `typical` ones vary most."""
    axes = np.linalg.eigh(np.cov(typical.T))[1][:, ::-1][:, :SIZE]
    return ((vectors - typical.mean(0)) @ axes).astype(np.float32)


def word_pieces() -> tuple[list[str], np.ndarray]:
    numbers = Tokenizer.from_file(hf_hub_download(MINILM, "tokenizer.json")).get_vocab()
    table = load_file(hf_hub_download(MINILM, "model.safetensors"))["embeddings.word_embeddings.weight"]
    vectors = principal(table, table[_FIRST_WHOLE_WORD:])
    return sorted(numbers, key=numbers.__getitem__), 0.4 * vectors / vectors[_FIRST_WHOLE_WORD:].std()


def meanings(texts: list[str]) -> np.ndarray:
    vectors = MiniLM().embed(texts)
    return principal(vectors, vectors)


def tags(texts: list[str], model: str) -> np.ndarray:
    """One for each token of `Clauses.of(texts)`."""
    import spacy  # not needed for MiniLM, which the benchmarks use too
    from spacy.tokens import Doc

    clauses, tagger = Clauses.of(texts), spacy.load(model, enable=["tok2vec", "tagger"])
    documents = (Doc(tagger.vocab, clauses.spell(start, end)) for start, end in pairwise(clauses.sentence_starts))
    return np.array([_TAGS.get(token.tag_, Tag.OTHER) for document in tagger.pipe(documents) for token in document])
