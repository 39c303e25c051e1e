"""A measure of grammaticality: whether a parser finds one whole sentence with no loose ends."""

import random
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc, Token

_NAME = "Smith"  # the parser reads this in place of the title
_FINITE = {"VBZ", "VBP", "VBD", "MD"}
_SUBJECTS = {"nsubj", "nsubjpass", "csubj", "expl"}
_DISAGREEING = {("NNS", "VBZ"), ("NN", "VBP"), ("NNP", "VBP")}


def well_formed(parser: "Language", summaries: Sequence[str], titles: Sequence[str]) -> list[bool]:
    texts = (text.replace(title, _NAME) if title else text for text, title in zip(summaries, titles, strict=True))
    return [_is_sentence(doc) and not any(map(_is_loose, doc)) for doc in parser.pipe(texts, disable=["ner"])]


def shuffled(summaries: Sequence[str]) -> list[str]:
    """Each summary's words in a random order: what the measure should reject."""
    generator = random.Random(0)
    return [" ".join(generator.sample(words, len(words))) for words in map(str.split, summaries)]


def _is_sentence(doc: "Doc") -> bool:
    """One clause heads it all, with a subject and a finite verb that agree."""
    roots = [token for token in doc if token.dep_ == "ROOT"]
    if len(roots) != 1:
        return False
    [root] = roots
    verbs = [child for child in root.children if child.dep_ in ("aux", "auxpass")] + [root]
    subjects = [child for child in root.children if child.dep_ in _SUBJECTS]
    if verbs[0].tag_ not in _FINITE or not subjects:
        return False
    subject = subjects[-1]
    return bool(subject.conjuncts) or (subject.tag_, verbs[0].tag_) not in _DISAGREEING


def _is_loose(token: "Token") -> bool:
    """The token lacks what its kind needs, is said twice in a row, or leaves a comma hanging."""
    if token.lower_ in ("a", "an", "the") and token.dep_ != "det":
        return True
    if token.lower_ in ("a", "an") and token.head.tag_ == "NNS":
        return True
    if token.dep_ == "prep" and not token.n_rights:
        return True
    if token.dep_ == "cc" and not token.head.conjuncts:
        return True
    previous = token.nbor(-1).lower_ if token.i else ""
    if previous == "," and token.text in (",", "."):
        return True
    return token.dep_ == "dep" or (token.is_alpha and token.lower_ == previous)
