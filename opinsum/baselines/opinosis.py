"""Opinosis (Ganesan, Zhai and Han 2010): a short phrase that the reviews repeat, found in a graph of tagged words."""

from collections import Counter

import numpy as np

from opinsum.baselines.lexrank import LexRank
from opinsum.baselines.word_graph import Node, WordGraph
from opinsum.errors import OpinsumError
from opinsum.summary import Summary
from opinsum.text import TokenizedCorpus
from opinsum.text.rendering import render
from opinsum.text.words import TITLE_MARK

TAGGER = "en_core_web_sm"
MAX_EVIDENCE = 3
_NAME = "Smith"  # the tagger reads this in place of the title


class Opinosis(LexRank):
    """Where no phrase is repeated, the summary is LexRank's. `tagger` is a spaCy model's name or folder."""

    def __init__(self, tagger: str = TAGGER) -> None:
        try:
            import spacy
        except ImportError as error:
            raise OpinsumError(
                f'Opinosis needs spaCy: run `pip install ".[spacy]"` in opinsum\'s source folder, '
                f"then `python -m spacy download {TAGGER}`"
            ) from error
        try:
            self._tagger = spacy.load(tagger, exclude=["parser", "senter", "attribute_ruler", "lemmatizer", "ner"])
        except OSError as error:
            raise OpinsumError(f"Opinosis needs a spaCy model: run `python -m spacy download {tagger}`") from error

    def _summary(self, corpus: TokenizedCorpus, cluster: int, scores: np.ndarray) -> Summary:
        units, span = corpus.units, corpus.span(cluster)
        sentences = [
            [units.lexicon.forms[form] for form in units.forms[units.starts[unit] : units.starts[unit + 1]]]
            for unit in range(span.start, span.stop)
        ]
        phrase = WordGraph(self._tag(sentences)).best_phrase()
        if phrase is None:
            return super()._summary(corpus, cluster, scores)
        usual_case = _usual_case(sentences)
        text = render([usual_case.get(node.word, node.word) for node in phrase.nodes], corpus.titles[cluster])
        central_first = sorted(phrase.sentences, key=lambda sentence: (-scores[span][sentence].round(9), sentence))
        evidence = dict.fromkeys(units.text[span][central_first])
        return Summary(text, "abstractive", list(evidence)[:MAX_EVIDENCE])

    def _tag(self, sentences: list[list[str]]) -> list[list[Node]]:
        from spacy.tokens import Doc

        readable = ([_NAME if form == TITLE_MARK else form for form in sentence] for sentence in sentences)
        tagged = self._tagger.pipe(Doc(self._tagger.vocab, words=words) for words in readable)
        return [
            [Node(form.lower(), token.tag_) for form, token in zip(sentence, doc, strict=True)]
            for sentence, doc in zip(sentences, tagged, strict=True)
        ]


def _usual_case(sentences: list[list[str]]) -> dict[str, str]:
    """Each word's commonest form. A sentence's first word is left out, since it has a capital anyway."""
    usual: dict[str, str] = {}
    for form, _ in Counter(form for sentence in sentences for form in sentence[1:]).most_common():
        usual.setdefault(form.lower(), form)
    return usual
