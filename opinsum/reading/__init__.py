"""The reader: a bundled network that finds each clause's target, opinion words, stance and meaning."""

from opinsum.reading.reader import Reader, bundled_reader
from opinsum.reading.subjects import ReadReviews, read_subjects, read_texts, review_stances

__all__ = ["ReadReviews", "Reader", "bundled_reader", "read_subjects", "read_texts", "review_stances"]
