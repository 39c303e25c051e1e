"""The General Inquirer, MPQA and WordNet, each read as lists of words by category."""

import csv
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from opinsum.corpus.files import File, lines, unpacking
from opinsum.errors import OpinsumError
from opinsum.text import is_content, stem
from opinsum.text.arrays import count_pairs

POLARITIES = ("positive", "negative", "neutral")

_INQUIRER = "the General Inquirer's inqtabs.txt, from https://inquirer.sites.fas.harvard.edu, or the same as .csv"
_MPQA = "MPQA's subjclueslen1-HLTEMNLP05.tff, from https://mpqa.cs.pitt.edu/lexicons/subj_lexicon"
_WORDNET = "WordNet's dict folder, from https://wordnet.princeton.edu or Debian's wordnet-base (/usr/share/wordnet)"
_NOT_CATEGORIES = {"Entry", "Source", "Othtags", "Defined"}
_MPQA_POLARITIES = {"positive": "positive", "negative": "negative", "weakneg": "negative"}


@dataclass(frozen=True)
class WordLists:
    """The lower-case words of each category."""

    lists: dict[str, list[str]]

    def __len__(self) -> int:
        return len(self.lists)

    def membership(self, words: Sequence[str]) -> csr_array:
        """Words by categories, 0 or 1. A content word that is not listed stands for the shortest one of its stem."""
        pairs = [(row, column) for row, word in enumerate(words) for column in self._categories_of(word)]
        rows, columns = np.array(pairs, dtype=int).reshape(-1, 2).T
        return count_pairs(rows, columns, (len(words), len(self)))

    def narrowest(self, words: Sequence[str]) -> np.ndarray:
        """The number, from 1, of the smallest category that each word is in; 0 where it is in none."""
        rows, columns = self.membership(words).nonzero()
        sizes = np.array([len(members) for members in self.lists.values()])
        order = np.lexsort((sizes[columns], rows))
        listed, firsts = np.unique(rows[order], return_index=True)
        numbers = np.zeros(len(words), int)
        numbers[listed] = columns[order][firsts] + 1
        return numbers

    def _categories_of(self, word: str) -> set[int]:
        if word not in self._categories and is_content(word):
            word = self._shortest_by_stem.get(stem(word), word)
        return self._categories.get(word, set())

    @cached_property
    def _categories(self) -> dict[str, set[int]]:
        categories = defaultdict(set)
        for column, members in enumerate(self.lists.values()):
            for word in members:
                categories[word].add(column)
        return dict(categories)

    @cached_property
    def _shortest_by_stem(self) -> dict[str, str]:
        return {stem(word): word for word in sorted(self._categories, key=len, reverse=True)}


def read_inquirer(path: Path) -> tuple[WordLists, WordLists]:
    """The categories and the polarities. A word counts in its first sense, WORD#1, which is its most common."""
    with unpacking(str(path), csv.Error):
        dialect = "excel" if ".csv" in path.name.lower() else "excel-tab"
        rows = csv.DictReader(lines(_text(path, _INQUIRER)), restval="", dialect=dialect)
        names = [name for name in rows.fieldnames or () if name not in _NOT_CATEGORIES]
        senses: dict[str, dict[str, str]] = {}
        for row in rows:
            senses.setdefault(row.get("Entry", "").partition("#")[0].strip().lower(), row)
    senses.pop("", None)
    if not senses or not {"Positiv", "Negativ"} <= set(names):
        raise OpinsumError(f"{path} lacks the columns Entry, Positiv and Negativ; give {_INQUIRER}")
    categories = WordLists({name: [word for word, row in senses.items() if row[name].strip()] for name in names})
    polarities = dict.fromkeys(senses, "neutral")
    polarities |= dict.fromkeys(categories.lists["Positiv"], "positive")
    polarities |= dict.fromkeys(categories.lists["Negativ"], "negative")
    return categories, _by_polarity(polarities)


def read_mpqa(path: Path) -> WordLists:
    """Each word's prior polarity, by its first entry. "both" counts as neutral."""
    polarities: dict[str, str] = {}
    for line in lines(_text(path, _MPQA)):
        fields = dict(field.split("=", 1) for field in line.split() if "=" in field)
        if fields.get("word1") and "priorpolarity" in fields:
            polarities.setdefault(fields["word1"].lower(), _MPQA_POLARITIES.get(fields["priorpolarity"], "neutral"))
    if not polarities:
        raise OpinsumError(f"{path} has no line with word1= and priorpolarity=; give {_MPQA}")
    return _by_polarity(polarities)


def read_wordnet(folder: Path) -> WordLists:
    """The lexicographer file (such as 12, noun.feeling) of each word's most common sense in each part of speech."""
    lists = defaultdict(list)
    for part in ("noun", "verb", "adj", "adv"):
        with unpacking(str(folder), KeyError, IndexError, ValueError):
            file_of_sense = {fields[0]: fields[1] for fields in _records(folder / f"data.{part}", 2)}
            for word, _, sense_count, *rest in _records(folder / f"index.{part}"):
                if "_" not in word:
                    commonest_sense = rest[-int(sense_count)]  # a line ends with its senses, most common first
                    lists[file_of_sense[commonest_sense]].append(word)
    return WordLists(dict(lists))


def _records(path: Path, splits: int = -1) -> list[list[str]]:
    """The fields of each line of a WordNet file. The lines of its licence are indented."""
    return [line.split(maxsplit=splits) for line in lines(_text(path, _WORDNET)) if not line[0].isspace()]


def _by_polarity(polarities: dict[str, str]) -> WordLists:
    return WordLists({name: [word for word, found in polarities.items() if found == name] for name in POLARITIES})


def _text(path: Path, wanted: str) -> str:
    if not path.is_file():
        raise OpinsumError(f"{path}: no such file; give {wanted}")
    return File(str(path), path, partial(path.open, "rb")).read_text()
