"""Text in, summary out: select, generate, re-rank; save and load."""

from opinsum.summarizer.preprocessor import Examples, Preprocessor
from opinsum.summarizer.settings import Settings
from opinsum.summarizer.summarizer import Summarizer

__all__ = ["Examples", "Preprocessor", "Settings", "Summarizer"]
