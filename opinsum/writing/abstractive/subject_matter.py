"""Whether some reviews are of the kind of subject that a model was made for."""

import numpy as np

from opinsum.points import Consensus
from opinsum.reading import Reader
from opinsum.text.subject_rules import LEAST_MARKED, SubjectRules

LEAST_ON_TOPIC = 0.65  # of the opinions
MOST_ARGUED = -1.5  # mean log-odds


def is_about(rules: SubjectRules, subject: Consensus, reader: Reader) -> bool:
    """Without marks and topics, the rules leave it to the model's familiarity with the words."""
    if not rules.marks or not rules.topics:
        return True
    if subject.is_argued or not subject.is_readable:
        return False
    sample, reading = subject.sample, subject.sample.reading
    marked, rivals = (int(sample.among(words.split()).sum()) for words in (rules.marks, rules.rival_marks))
    if marked <= max(LEAST_MARKED * len(sample.sentences), rivals) or reading.argues.mean() > MOST_ARGUED:
        return False
    topics = rules.topics.split()
    on_topic = reader.topic_shares(reading.topic)[:, [topic in topics for topic in reader.topics]].sum(1)
    return bool(np.average(on_topic, weights=reading.praise + reading.blame) >= LEAST_ON_TOPIC)
