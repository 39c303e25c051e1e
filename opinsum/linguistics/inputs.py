"""Knowledge as arrays: for the ranker's units, the encoder's tokens and the output layer's words."""

import math

import numpy as np
from scipy import sparse

from opinsum.linguistics.annotation import DEPENDENCIES, ENTITIES, TAGS, Annotator
from opinsum.linguistics.knowledge import Knowledge
from opinsum.special_ids import END, START
from opinsum.text import Background, Sentences, TokenizedCorpus
from opinsum.text.arrays import count_pairs, group_max, look_up
from opinsum.text.vocabulary import MERGED, Encoding

TAGGED_UNITS = 30_000  # enough to see how the words that a model writes are used
_CASES = 3  # no token, lower case, capitalised
_TYPICAL_COUNT = 5  # brings counts to the scale of the ranker's other features


def unit_counts(knowledge: Knowledge, units: Sentences) -> list[sparse.csr_array]:
    """Wang and Ling's Table 1: how many of each tag, category and polarity a unit has, and how many entities."""
    if not knowledge.in_ranker:
        return []
    words = units.lexicon.words
    uses = count_pairs(units.sentence, units.words, (len(units), len(words)))
    blocks = [uses @ lexicon.membership(words) for lexicon in knowledge.lexicons.values()]
    if knowledge.annotator:
        labels = knowledge.annotator.annotate(units)
        blocks.append(count_pairs(units.sentence, labels.tags, (len(units), len(TAGS))))
        blocks.append(sparse.csr_array(units.count(labels.entity_starts)[:, None], dtype=np.float32))
    return [(block / _TYPICAL_COUNT).astype(np.float32) for block in blocks]


def unit_count_size(knowledge: Knowledge) -> int:
    """The columns of `unit_counts`."""
    if not knowledge.in_ranker:
        return 0
    annotated = len(TAGS) + 1 if knowledge.annotator else 0
    return sum(map(len, knowledge.lexicons.values())) + annotated


def token_features(knowledge: Knowledge, corpus: TokenizedCorpus, background: Background) -> np.ndarray:
    """Their Table 2, a row for each token of the units: an id for each of `lookup_sizes`, then TF-IDF. 0 means none."""
    units, lexicon = corpus.units, corpus.units.lexicon
    columns = [lexicon.is_capital[units.forms] + 1]
    columns += [lists.narrowest(lexicon.words)[units.words] for lists in knowledge.lexicons.values()]
    if knowledge.annotator:
        labels = knowledge.annotator.annotate(units)
        columns += [labels.tags, labels.dependencies, labels.entities]
    clusters = units.cluster[units.sentence]
    tf_idf = look_up(corpus.counts, clusters, units.stems) * -np.log(background.rates_of(lexicon))[units.stems]
    highest_in_cluster = np.maximum(group_max(clusters, tf_idf, len(corpus)), 1e-9)
    columns.append(tf_idf.clip(0) / highest_in_cluster[clusters])
    return np.stack(columns, 1, dtype=np.float16, casting="unsafe")


def lookup_sizes(knowledge: Knowledge) -> list[int]:
    """How many values each discrete column of `token_features` has."""
    if not knowledge.in_input:
        return []
    sizes = [_CASES, *(len(lists) + 1 for lists in knowledge.lexicons.values())]
    if knowledge.annotator:
        sizes += [len(TAGS), len(DEPENDENCIES), len(ENTITIES)]
    return sizes


def word_tags(knowledge: Knowledge, encoding: Encoding) -> np.ndarray:
    """Rossiello et al.'s φ, less the word's identity: the vocabulary by tags, within [0, 1].

    A word has each part of speech and entity type in the share of its uses that had it, and is divided evenly among
    its categories in each lexicon. START and END have tags of their own.
    """
    words = encoding.vocabulary.words
    blocks = [lists.membership(words) for lists in knowledge.lexicons.values()]
    if knowledge.wordnet:
        blocks.append(knowledge.wordnet.membership(words))
    if knowledge.annotator:
        blocks += _label_counts(knowledge.annotator, encoding)
    blocks.append(count_pairs(np.array([START, END]), np.arange(2), (len(words), 2)))
    shares = np.hstack([block.toarray() / block.sum(1).clip(1)[:, None] for block in blocks]).astype(np.float16)
    return shares[:, shares.any(0)]


def _label_counts(annotator: Annotator, encoding: Encoding) -> list[sparse.csr_array]:
    """How often each word has each tag, and each entity type, in the references and an even sample of the units."""
    units, size = encoding.corpus.units, len(encoding.vocabulary)
    sampled = np.arange(len(units)) % math.ceil(len(units) / TAGGED_UNITS) == 0
    in_units, in_references = annotator.annotate(units.select(sampled)), annotator.annotate(encoding.corpus.references)
    ids = np.concatenate([encoding.unit_ids[sampled[units.sentence]], encoding.reference_ids])
    tags = np.concatenate([in_units.tags, in_references.tags])
    entities = np.concatenate([in_units.entities, in_references.entities])
    kept = ids != MERGED
    return [
        count_pairs(ids[kept], tags[kept], (size, len(TAGS))),
        count_pairs(ids[kept], entities[kept], (size, len(ENTITIES))),
    ]
