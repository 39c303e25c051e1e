"""Knowledge as arrays: for the ranker's units, the encoder's tokens and the output layer's words."""

import numpy as np
from scipy import sparse

from opinsum.linguistics.annotation import DEPENDENCIES, ENTITIES, TAGS
from opinsum.linguistics.knowledge import Knowledge
from opinsum.special_ids import END, START
from opinsum.text import Background, Sentences, TokenizedCorpus
from opinsum.text.arrays import count_pairs, group_max, look_up
from opinsum.text.vocabulary import MERGED, Encoding

TAGGED_UNITS = 30_000  # enough to see how the words that a model writes are used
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
    annotated = len(TAGS) + 1 if knowledge.annotator else 0
    return sum(map(len, knowledge.lexicons.values())) + annotated if knowledge.in_ranker else 0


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
    columns.append(tf_idf.clip(0) / np.maximum(group_max(clusters, tf_idf, len(corpus)), 1e-9)[clusters])
    return np.stack(columns, 1, dtype=np.float16, casting="unsafe")


def lookup_sizes(knowledge: Knowledge) -> list[int]:
    """How many values each discrete column of `token_features` has."""
    sizes = [3, *(len(lists) + 1 for lists in knowledge.lexicons.values())]
    sizes += [len(TAGS), len(DEPENDENCIES), len(ENTITIES)] if knowledge.annotator else []
    return sizes if knowledge.in_input else []


def word_tags(knowledge: Knowledge, encoding: Encoding) -> np.ndarray:
    """Rossiello et al.'s φ, less the word's identity: the vocabulary by tags, within [0, 1].

    A word has each part of speech and entity type in the share of its uses that had it, and is divided evenly among
    its categories in each lexicon. START and END have tags of their own.
    """
    words = encoding.vocabulary.words
    lexicons = [*knowledge.lexicons.values(), *filter(None, [knowledge.wordnet])]
    blocks = [lists.membership(words) for lists in lexicons]
    if knowledge.annotator:
        units, references = encoding.corpus.units, encoding.corpus.references
        sampled = np.arange(len(units)) % -(-len(units) // TAGGED_UNITS) == 0
        ids = np.concatenate([encoding.unit_ids[sampled[units.sentence]], encoding.reference_ids])
        labels = [knowledge.annotator.annotate(part) for part in (units.select(sampled), references)]
        tags, _, entities, _ = np.concatenate(labels, axis=1)[:, ids != MERGED]
        blocks.append(count_pairs(ids[ids != MERGED], tags, (len(words), len(TAGS))))
        blocks.append(count_pairs(ids[ids != MERGED], entities, (len(words), len(ENTITIES))))
    blocks.append(count_pairs(np.array([START, END]), np.arange(2), (len(words), 2)))
    shares = np.hstack([block.toarray() / block.sum(1).clip(1)[:, None] for block in blocks]).astype(np.float16)
    return shares[:, shares.any(0)]
