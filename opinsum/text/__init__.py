"""Text to token ids and word statistics, and token ids back to text."""

from opinsum.text.background import Background
from opinsum.text.cleaning import clean
from opinsum.text.sentences import Sentences
from opinsum.text.splitting import split_sentences
from opinsum.text.tokenized import TokenizedCorpus
from opinsum.text.vocabulary import Vocabulary
from opinsum.text.words import STOP_WORDS, TOKEN, content_stems, is_content, stem, tokenize

__all__ = [
    "STOP_WORDS",
    "TOKEN",
    "Background",
    "Sentences",
    "TokenizedCorpus",
    "Vocabulary",
    "clean",
    "content_stems",
    "is_content",
    "split_sentences",
    "stem",
    "tokenize",
]
