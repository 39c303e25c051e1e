"""The columns that need no naming: the reviews, a survey's open questions, and the ratings."""

import re
from collections.abc import Mapping, Sequence
from statistics import fmean

from opinsum.corpus.cells import as_list, as_text, count_words, is_figure, is_list, is_no_answer
from opinsum.corpus.names import (
    is_question,
    names_description,
    names_other_text,
    names_review_body,
    names_reviews,
    words_of,
)
from opinsum.corpus.ratings import SCALE_IN_NAME, as_rating
from opinsum.corpus.table import Record

_ANSWER_WORDS = 3  # the answers to an open question average at least this many
_PROSE_WORDS = 4  # and a column of reviews this many, unless its name vouches for it
_HEADLINE_WORDS = 8  # headlines average fewer
_RATING_NAME = re.compile(
    r"((?:review|reviewer|overall|user|customer|my|your) )?(rating|star|star rating|score|overall)"
)


class Sample:
    """The first values of the columns that have no other use. `labels` are as in a `Table`."""

    def __init__(self, records: Sequence[Record], names: Sequence[str], labels: Mapping[str, str]) -> None:
        self._records, self.names = records, list(names)
        self._labels = {name: labels.get(name, name) for name in names}
        self._values = {name: _values(name, records) for name in names}
        # A repeated value counts once, or a product's long name would pass for prose.
        self._words = {
            name: sum(map(count_words, set(values))) / max(len(values), 1) for name, values in self._values.items()
        }
        worded = [name for name in names if self._words[name] and not names_other_text(self._labels[name])]
        self._candidates = sorted(worded, key=self._words.__getitem__, reverse=True)
        self._prose = [name for name in self._candidates if self._words[name] >= _PROSE_WORDS]
        self.usual = [name for name in self._candidates if names_reviews(self._labels[name])]
        self.questions = [name for name in names if name in worded and self._is_open_question(name)]

    @property
    def may_hold_reviews(self) -> bool:
        return bool(self.usual or self.questions or not all(map(names_description, self._prose)))

    def text_columns(self) -> list[str]:
        """The one column of reviews, or each open question of a survey. Empty if there is any doubt."""
        names = self.names
        if "units" in names and any(is_list(record.get("units")) for record in self._records):
            return ["units"]
        if len(bodies := [name for name in self.usual if names_review_body(name)]) == 1:
            return bodies
        if self.questions and not any("review" in words_of(name) for name in self.usual):
            chosen = [name for name in names if name in self.questions or name in self.usual]
            return [] if self.lacks_header(chosen[0]) else chosen
        if self.usual:
            return [] if self._has_rival(self.usual[0]) else self.usual[:1]
        if len(names) == 1 and names_reviews(names[0]):
            return names
        prose = [name for name in self._prose if not names_description(name)]
        if len(prose) != 1 or self._has_rival(prose[0]) or self.lacks_header(prose[0]):
            return []
        next_most = max((self._words[name] for name in self._candidates if name not in self._prose), default=0)
        may_be_reply = "response" in words_of(prose[0]) and next_most > 1
        return prose if self._words[prose[0]] >= 2 * next_most and not may_be_reply else []

    def _has_rival(self, best: str) -> bool:
        """Another column with a usual name and much text; or, beside what may be headlines, any with far more."""
        words = self._words[best]
        if any(self._words[name] >= min(_PROSE_WORDS, words / 2) for name in self.usual if name != best):
            return True
        rivals = [name for name in self._prose if "response" not in words_of(name) and not self._is_constant(name)]
        rivals = [name for name in rivals if 2 * len(self._values[name]) > len(self._values[best])]  # not a rare note
        return words < _HEADLINE_WORDS and any(self._words[name] > 1.5 * words for name in rivals)

    def _is_constant(self, name: str) -> bool:
        return len(self._values[name]) > 1 and len(set(self._values[name])) == 1

    def _is_open_question(self, name: str) -> bool:
        """The answers to a closed question are short, or recur without being sentences."""
        label, values = self._labels[name], self._values[name]
        if not (is_question(label) or (label != name and re.match(r"Q\d", name))):
            return False
        are_sentences = 2 * sum(value.endswith((".", "!", "。")) for value in values) > len(values)
        vary = 2 * len(set(values)) > len(values)
        return (vary or are_sentences) and fmean(map(count_words, values)) >= _ANSWER_WORDS - are_sentences

    def lacks_header(self, text: str) -> bool:
        """Whether the names look like one more record."""
        figures = [name for name, values in self._values.items() if values and all(map(is_figure, values))]
        if any(map(is_figure, figures)) or any(name in values for name, values in self._values.items()):
            return True
        label = self._labels[text]
        return count_words(label) >= _PROSE_WORDS and not (
            is_question(label) or any(map(words_of, figures)) or label != text
        )

    def rating_columns(self) -> list[str]:
        """Those named like a review's own rating that hold ratings. `review_rating` hides a plain `rating`."""
        ranks = {}
        for name, label in self._labels.items():
            match = _RATING_NAME.fullmatch(" ".join(words_of(SCALE_IN_NAME.sub("", label))))
            if match and self._holds_ratings(name, is_vague=match[0] in ("score", "overall")):
                ranks[name] = (bool(match[1]), match[2] != "score")
        return [name for name in ranks if ranks[name] == max(ranks.values())]

    def _holds_ratings(self, name: str, is_vague: bool) -> bool:
        ratings = [rating for rating in map(as_rating, self._values[name]) if rating]
        if 2 * len(ratings) <= len(self._values[name]):
            return False
        bare = [rating.number for rating in ratings if not rating.out_of]
        if bare and 1 < max(bare) <= 5 and 2 * sum(number % 0.5 > 0 for number in bare) > len(ratings):
            return False  # such as 4.3: the subject's average, on every row
        is_stated = bool(SCALE_IN_NAME.search(self._labels[name]))
        return is_stated or not is_vague or all(1 <= number <= 10 for number in bare)  # a score may count votes


def _values(name: str, records: Sequence[Record]) -> list[str]:
    values = (value for record in records for value in as_list(record.get(name)))
    texts = (as_text(value) for value in values if not (is_list(value) or isinstance(value, Mapping | bytes)))
    return [text for text in texts if not is_no_answer(text)]
