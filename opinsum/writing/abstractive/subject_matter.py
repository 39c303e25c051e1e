"""Whether some reviews are of the kind of subject that a model was made for."""

import numpy as np

from opinsum.points import Consensus
from opinsum.reading import Reader
from opinsum.text.subject_rules import SubjectRules

LEAST_MARKED = 0.08  # of the sentences
LEAST_ON_TOPIC = 0.5  # of the opinions


def is_about(rules: SubjectRules, subject: Consensus, reader: Reader) -> bool:
    """Without marks and topics, the rules leave it to the model's familiarity with the words."""
    if not rules.marks or not rules.topics:
        return True
    if subject.is_argued or not subject.is_readable:
        return False
    clauses, reading = subject.sample.clauses, subject.sample.reading
    words, uses = np.unique(clauses.tokens, return_counts=True)
    marks = set(rules.marks.split())
    marked = uses[[clauses.words[word].lower() in marks for word in words.tolist()]].sum()
    if marked <= LEAST_MARKED * len(clauses.sizes):
        return False
    on_topic = reader.topic_shares(reading.topic)[:, np.isin(reader.topics, rules.topics.split())].sum(1)
    return bool(np.average(on_topic, weights=reading.praise + reading.blame) >= LEAST_ON_TOPIC)
