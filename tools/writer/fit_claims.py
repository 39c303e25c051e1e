"""Fit the two linear models that choose a claim: python tools/writer/fit_claims.py DATA FOLDER

FOLDER holds the writer's network, and gets claims.json. claims.md says how cuts.jsonl.xz was labelled.
"""

import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from draw_groups import checksum
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from examples import ARGUMENTS, clusters, records
from opinsum import Cluster
from opinsum.evaluation.words import content_stems, words
from opinsum.reading import Reader, ReadReviews, bundled_reader, read_subjects
from opinsum.reading.network import Tag
from opinsum.text.reviews import Review, sentences_of
from opinsum.text.words import root
from opinsum.writing.from_points import sources
from opinsum.writing.from_points.claims import COMPARED, ClaimModel, shares_in, shorten, words_of
from opinsum.writing.from_points.cuts import Cut, argument_of, cuts_of
from opinsum.writing.from_points.key_words import KeyWords, vocabulary_of, with_records
from opinsum.writing.from_points.network import PointNetwork
from opinsum.writing.from_points.standing import network_signs, sentence_signs, signs_of

TRAINING_DEBATES = 450
LEAST_DEBATES = 4  # that use a root or show a sign, for it to be stored
KEY_WORD_FREEDOM, SIGN_FREEDOM = 0.02, 0.12  # the inverse of each model's penalty on its weights
# These signs name a fault outright, so their weights are held back less than those of the many weak ones.
EMPHASIS = dict.fromkeys(["no main clause", "unexplained", "points late", "headline", "run on", "past", "reports"], 4)
SHORT = "short argument"

Subjects = dict[str, tuple[Cluster, ReadReviews]]


def debate_of(subject: str) -> str:
    return subject.partition("_")[0]


def read_training(data: Path, reader: Reader) -> Subjects:
    debated, pointed = (list(clusters(data / ARGUMENTS[corpus]).values()) for corpus in ("idebate", "points"))
    training = set(sorted({debate_of(cluster.id) for cluster in debated})[:TRAINING_DEBATES])
    chosen = [cluster for cluster in debated if debate_of(cluster.id) in training] + pointed
    texts = [dict.fromkeys(text for unit in cluster.units for text in sentences_of(unit)) for cluster in chosen]
    read = read_subjects(reader, [[Review([text], [0], False) for text in own] for own in texts])
    return {cluster.id: (cluster, own) for cluster, own in zip(chosen, read, strict=True)}


def compared(read: ReadReviews) -> range:
    return range(min(COMPARED, len(read.sentences)))


def common_words(subjects: Subjects) -> set[str]:
    """Those that the reader mostly takes for no name, and their roots. No others are stored."""
    seen = Counter(
        (word, tag == Tag.NAME)
        for _, read in subjects.values()
        for word, tag in zip(read.small_words, read.tags, strict=True)
    )
    return {form for word, _ in seen if seen[word, False] > seen[word, True] for form in (word, root(word))}


def fit_key_words(subjects: Subjects) -> KeyWords:
    """Every other cluster is shown without its motion, since users' arguments may have none."""
    measures, uses, is_claimed = [], [], []
    for number, (cluster, read) in enumerate(subjects.values()):
        if cluster.references:
            arguments = [argument_of(read, sentence) for sentence in compared(read)]
            vocabulary = vocabulary_of(read, arguments, cluster.heading * (number % 2))
            claimed = content_stems(words(cluster.references[0]))
            measures.append(vocabulary.measures)
            uses += [(own, debate_of(cluster.id)) for own in vocabulary.roots]
            is_claimed += [not claimed.isdisjoint(content_stems(words(word))) for word in vocabulary.words]

    hits = [use for use, is_hit in zip(uses, is_claimed, strict=True) if is_hit]
    used, claims = (Counter(own for own, _ in some) for some in (uses, hits))
    used_here, claims_here = Counter(uses), Counter(hits)
    debates, common = Counter(own for own, _ in used_here), common_words(subjects)
    stored = {own: [used[own], claims[own]] for own in used if debates[own] >= LEAST_DEBATES and own in common}
    # A debate's own claims are left out of its records, as they will be for a new one.
    elsewhere = [
        (used[own] - used_here[own, debate], claims[own] - claims_here[own, debate])
        if own in stored and debates[own] > LEAST_DEBATES
        else (0, 0)
        for own, debate in uses
    ]
    rows = with_records(np.vstack(measures), np.array(elsewhere))[:, :-1]
    mean, spread = rows.mean(0), rows.std(0)
    fitted = LogisticRegression(C=KEY_WORD_FREEDOM).fit((rows - mean) / spread, is_claimed)
    weights = fitted.coef_[0] / spread
    return KeyWords(np.append(weights, fitted.intercept_ - weights @ mean).round(4).tolist(), stored)


def labelled_cuts(read: ReadReviews, stored: list[list[int]]) -> Iterator[tuple[Cut, bool]]:
    """Each is stored as its sentence's checksum, its first token, its end and its label. Some are not offered now."""
    numbers = {checksum(text): number for number, text in enumerate(read.sentences)}
    for mark, start, end, stands in stored:
        for cut in cuts_of(argument_of(read, numbers[mark])) if mark in numbers else []:
            if (cut.places[0], cut.places[-1] + 1) == (start, end):
                yield cut, bool(stands)


def signed_cuts(subjects: Subjects, network: PointNetwork) -> list[tuple[str, set[str], bool]]:
    """Each labelled cut's debate, signs and label."""
    # The network is too sure of the sentences that it was taught, so its signs are weighed only on the others.
    taught = {(record["subject"], mark) for record in records("claims") for mark, _ in record["claims"]}
    signed, fresh, inputs = [], [], []
    for record in records("cuts"):
        cluster, read = subjects[record["subject"]]
        shares, shared = shares_in(read, compared(read)), sentence_signs(read, range(len(read.sentences)))
        for cut, stands in labelled_cuts(read, record["cuts"]):
            sentence = cut.argument.sentence
            # Far more of the short arguments in points/ stand alone. A sign keeps the credit from their topics.
            signs = signs_of(cut) | shared[sentence] | (set() if cluster.references else {SHORT})
            signed.append((debate_of(cluster.id), signs, stands))
            if (cluster.id, checksum(read.sentences[sentence])) not in taught:
                fresh.append((signs, cut))
                inputs.append(sources.claim(words_of(read, sentence), shares))
    for (signs, cut), beam in zip(fresh, shorten(network, inputs), strict=True):
        signs |= network_signs(cut, beam)
    return signed


def fit_signs(subjects: Subjects, network: PointNetwork) -> dict[str, float]:
    signed = signed_cuts(subjects, network)
    shown = {(sign, debate) for debate, signs, _ in signed for sign in signs}
    common = common_words(subjects)
    kept = {
        sign
        for sign, debates in Counter(sign for sign, _ in shown).items()
        if debates >= LEAST_DEBATES and ("word " not in sign or sign.split()[-1] in common)
    }
    columns = DictVectorizer()
    table = columns.fit_transform([{sign: EMPHASIS.get(sign, 1) for sign in signs & kept} for _, signs, _ in signed])
    fitted = LogisticRegression(C=SIGN_FREEDOM, fit_intercept=False, max_iter=300)
    fitted.fit(table, [stands for *_, stands in signed])
    weights = zip(columns.feature_names_, fitted.coef_[0].tolist(), strict=True)
    return {sign: round(weight * EMPHASIS.get(sign, 1), 2) for sign, weight in weights if sign != SHORT}


def fit(data: Path, network: PointNetwork, output_folder: Path) -> None:
    network.model.eval()
    subjects = read_training(data, network.reader)
    ClaimModel(fit_key_words(subjects), fit_signs(subjects, network)).save(output_folder)


if __name__ == "__main__":
    data, folder = map(Path, sys.argv[1:])
    fit(data, PointNetwork.load(folder, bundled_reader()), folder)
