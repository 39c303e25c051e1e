"""Prior knowledge of English, from spaCy and from lexicons that the user brings."""

from opinsum.linguistics.annotation import DEPENDENCIES, ENTITIES, TAGS, Annotation, Annotator
from opinsum.linguistics.knowledge import Knowledge

__all__ = ["DEPENDENCIES", "ENTITIES", "TAGS", "Annotation", "Annotator", "Knowledge"]
