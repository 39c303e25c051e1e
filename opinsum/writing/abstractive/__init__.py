"""Wang and Ling's writer: a network that reads a subject's most important sentences and writes an abstract of them."""

from opinsum.writing.abstractive.preprocessor import Examples, Preprocessor
from opinsum.writing.abstractive.settings import Settings

__all__ = ["Examples", "Preprocessor", "Settings"]
