"""The stretches of an argument that could be its claim. Rules keep them true; which make sense is learned."""

import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from opinsum.reading import ReadReviews
from opinsum.reading.network import Tag
from opinsum.text.words import NEGATIONS


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SHORTEST, _LONGEST, _LONGEST_SENTENCE = 3, 32, 90  # tokens
_LONGEST_CREDIT = 7  # tokens, as in ", its critics say"
NOUNS = (Tag.NOUN, Tag.PLURAL, Tag.NAME)
STOPS = word_set("; : -- - – — . ! ... …")
AUXILIARIES = word_set(
    """am is are was were has have had do does did can cannot could may might must shall should will would ought isn't
    aren't wasn't weren't hasn't haven't hadn't don't doesn't didn't can't couldn't won't wouldn't shouldn't dont doesnt
    it's that's there's they're we're you're i'm"""
)
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_LINKS = word_set(
    """also therefore thus hence furthermore moreover consequently additionally indeed nevertheless nonetheless firstly
    secondly thirdly lastly likewise"""
)
_OPENING_LINKS = word_set(
    """finally instead similarly equally obviously ultimately unfortunately specifically clearly essentially importantly
    accordingly conversely alternatively meanwhile basically surely"""
)
_SET_OFF_LINKS = _OPENING_LINKS | word_set("however though then too first second third again further rather still")
_LINKING_PHRASES = re.compile(
    r"(for (example|instance|this reason|these reasons)|in (fact|turn|short|this way|other words)|of course"
    r"|on the other hand|(in addition|as a result|as such|after all|by contrast|in contrast)(?! (to|of|an?|with) )) "
)
_PHRASE_OPENERS = word_set("for in of on as after by")
_ASIDE_OPENERS = word_set("which such including like especially particularly")
_JOINTS = word_set(", and but yet so because as since")
_NEEDING_A_CLAUSE = word_set("and as because since")  # with none before them, what follows is no main clause
_ASSERTING = word_set(
    """mean means meaning show shows shown showed found finds prove proves proven demonstrates demonstrated clear
    obvious true evident fact is know known recognise recognize remember note noted concluded evidence given"""
)
_CONDITIONS = word_set("if unless when whenever where whether until without once provided except were suppose imagine")
DOUBTS = word_set(
    """argue argues argued claim claims claimed say says said believe believes believed think thinks thought assume
    assumes assumption suggest suggests idea notion belief myth view argument fear fears critics opponents false
    wrong"""
)
_FIRST_HALVES = {("not", "only"), ("not", "just"), ("not", "merely"), ("not", "simply")}
_CONTRASTS = word_set("but yet ;")
_PAUSES = STOPS | _JOINTS
_NO_OPENERS = _JOINTS | word_set("which who or of that")
_NO_CLOSERS = _NO_OPENERS | AUXILIARIES | word_set("a an the even just only both either not to then")
_ADDITIONS = word_set("( and but because so while whilst although though as by rather thereby especially")
_AFTERTHOUGHTS = (_ADDITIONS | word_set("which since yet such with particularly like not often even due")) - {"and"}


class Argument(NamedTuple):
    """A sentence's tokens, less asides and the words that link it to its neighbours. A very long one has none."""

    sentence: int
    places: list[int]  # in the sentence
    words: list[str]  # in small letters
    tags: list[int]
    is_finite: list[bool]  # whether each is a verb that can head a clause
    is_capital: list[bool]
    dropped: list[str]


class Cut(NamedTuple):
    argument: Argument
    start: int
    end: int

    @property
    def words(self) -> list[str]:
        return self.argument.words[self.start : self.end]

    @property
    def places(self) -> list[int]:
        return self.argument.places[self.start : self.end]


def argument_of(read: ReadReviews, sentence: int) -> Argument:
    first, last = read.clauses.sentence_starts[sentence : sentence + 2].tolist()
    own = slice(first, last if last - first <= _LONGEST_SENTENCE else first)
    words, tags = read.small_words[own], read.tags[own]
    spare = {*_bracketed(words), *_links(words, tags), *_asides(words)}
    places = [place for place in range(len(words)) if place not in spare]
    dropped = [words[place] for place in sorted(spare)]
    words, tags = [words[place] for place in places], [tags[place] for place in places]
    written = read.clauses.spell(own.start, own.stop)
    is_capital = [written[place][0].isupper() for place in places]
    return Argument(sentence, places, words, tags, _finite_verbs(words, tags), is_capital, dropped)


def _bracketed(words: list[str]) -> Iterator[int]:
    for start, word in enumerate(words):
        if word in _BRACKETS and _BRACKETS[word] in words[start:]:
            inside = range(start, words.index(_BRACKETS[word], start) + 1)
            if (_CONDITIONS | NEGATIONS).isdisjoint(words[start : inside.stop]):
                yield from inside


def _links(words: list[str], tags: list[int]) -> Iterator[int]:
    """Such words as "therefore", with the commas that set them off."""
    padded = [";", *words, "."]
    for start, word in enumerate(words):
        phrase = word in _PHRASE_OPENERS and _LINKING_PHRASES.match(" ".join([*words[start : start + 5], ""]))
        if not (phrase or word in _LINKS or word in _SET_OFF_LINKS):
            continue
        end = start + (phrase[0].count(" ") if phrase else 1)
        before, after = padded[start], padded[end + 1]
        opens = before in STOPS or before in ("and", "but")
        is_set_off = (opens or before == ",") and after in (",", ".")
        is_however = word == "however" and end < len(words) and tags[end] not in (Tag.ADJECTIVE, Tag.ADVERB)
        is_opening_link = (word in _OPENING_LINKS and after != "of") or after in ("the", "there", "it", "we")
        is_plain_link = (word in _LINKS and before != "but") or (not start and is_opening_link)
        if phrase or is_set_off or is_however or is_plain_link:
            yield from range(start - (is_set_off and before == ","), end + (is_set_off and after == ","))


def _asides(words: list[str]) -> Iterator[int]:
    """What stands between commas before a verb: "drugs, such as heroin, are"."""
    commas = [place for place, word in enumerate(words[:-1]) if word == ","]
    for start, end in pairwise(commas):
        if words[start + 1] in _ASIDE_OPENERS and words[end + 1] in AUXILIARIES:
            yield from range(start, end + 1)


def _finite_verbs(words: list[str], tags: list[int]) -> list[bool]:
    finite, before = [], ""
    for word, tag in zip(words, tags, strict=True):
        is_verb = tag == Tag.VERB and word != "be" and not (word.endswith("ing") and word != "bring")
        is_governed = before == "to" or (before in AUXILIARIES and word not in ("is", "are"))
        finite.append((is_verb or word in AUXILIARIES) and not is_governed)
        if tag != Tag.ADVERB or word in AUXILIARIES:
            before = word
    return finite


def cuts_of(argument: Argument) -> list[Cut]:
    """Each has a subject and a verb, and has lost no negation, condition or doubt that bore on it."""
    words, cuts = argument.words, []
    if "?" in words:
        return []
    ends = list(_ends(argument))
    for start in _starts(argument):
        verb = next((place for place in range(start, len(words)) if argument.is_finite[place]), start)
        if verb > start or words[start] in ("it's", "there's"):
            cuts += [
                Cut(argument, start, end)
                for end in ends
                if end > verb + 1 and _SHORTEST <= end - start <= _LONGEST and _is_closed(words[start:end])
            ]
    return cuts


def _starts(argument: Argument) -> Iterator[int]:
    words, is_finite = argument.words, argument.is_finite
    opens_with_subject = bool(words) and (argument.tags[0] in NOUNS or words[0] in ("a", "an", "the"))
    is_conditional = is_doubted = is_denied = False
    for place, word in enumerate(words):
        before = words[max(0, place - 2) : place][::-1] or [";"]
        is_reported = before[0] == "that" and before[-1] in _ASSERTING
        is_reason = before[0] in ("because", "as", "since") and before[-1] not in NEGATIONS
        follows_pause = before[0] in STOPS or before[0] in _JOINTS or _is_numbering(words[:place])
        needs_clause = before[0] in _NEEDING_A_CLAUSE or (before[0] == "," and opens_with_subject)
        is_too_soon = needs_clause and not any(is_finite[:place]) and words[:place] != ["and"]
        is_in_phrase = is_too_soon or before[-1] in ("such", "well", "long") or _is_initial(words, place - 1)
        is_free = not (is_in_phrase or is_conditional or is_doubted or (is_denied and not is_reason))
        is_opener = word[0].isalpha() and word not in _NO_OPENERS
        if (follows_pause or is_reported) and is_free and is_opener:
            yield place
        is_conditional = (is_conditional or word in _CONDITIONS) and word != ";"
        is_doubted = (is_doubted or word in DOUBTS) and word not in _CONTRASTS
        is_denied = (is_denied or word in NEGATIONS) and word not in STOPS | _CONTRASTS | {","}


def _ends(argument: Argument) -> Iterator[int]:
    words = argument.words
    for place, last in enumerate(words, 1):
        is_last_word = (last[0].isalnum() or last in "%”\"')") and last not in _NO_CLOSERS
        if is_last_word and (place == len(words) or _may_be_lost(argument, place)):
            yield place


def _may_be_lost(argument: Argument, place: int) -> bool:
    """Whether the tokens from here on only add to what was said, and are not the rest of a list or phrase."""
    words, word = argument.words, argument.words[place]
    if word not in STOPS and word not in _ADDITIONS and word != "," and not word.isdigit():
        return False
    pause = next((at for at in range(place + 2, len(words)) if words[at] in _PAUSES), len(words))
    following = words[min(place + 1, len(words) - 1)]
    is_clause = any(argument.is_finite[place:pause])
    stop = next((at for at in range(place, len(words)) if words[at] in (";", ".")), len(words))
    is_reported = word == "," and stop - place <= _LONGEST_CREDIT and not DOUBTS.isdisjoint(words[place:stop])
    is_qualified = any(left == "," and right in _CONDITIONS for left, right in pairwise(words[place:stop]))
    if is_reported or is_qualified or not _CONDITIONS.isdisjoint(words[place : min(pause + 3, stop + 1)]):
        return False
    if word.isdigit():  # the number of a footnote
        return len(word) < 3 and words[place + 1 :] in ([], ["."]) and argument.tags[place - 1] in NOUNS
    if word == ",":
        return following in _AFTERTHOUGHTS or following.endswith("ing") or (is_clause and following != "or")
    if word == "and":
        is_verb_next = any(argument.is_finite[place + 1 : place + 2])
        last = argument.tags[place - 1]
        return (is_verb_next and last != Tag.VERB) or (is_clause and last in NOUNS)
    if word in ("as", "so"):
        is_paired = "as" in words[max(0, place - 3) : place] or words[place - 1] in ("such", "do", "doing")
        return is_clause and not is_paired and argument.tags[place - 1] not in (Tag.VERB, Tag.PARTICIPLE)
    if word == "by":
        return following.endswith("ing")
    return not _is_initial(words, place)


def _is_numbering(words: list[str]) -> bool:
    """Whether these opening tokens are only marks, or the number of a paragraph."""
    return not words or (not words[-1][0].isalnum() and words[-1] not in "%$" and not any(map(str.isalpha, words)))


def _is_initial(words: list[str], place: int) -> bool:
    """Whether the token is a full stop inside an abbreviation or name, such as "U.S."."""
    return 0 < place < len(words) - 1 and words[place] == "." and len(words[place - 1]) == 1


def _is_closed(words: list[str]) -> bool:
    """Whether it ends all the brackets and quotations that it begins, and holds only one statement."""
    pairs = (*_BRACKETS.items(), ("“", "”"))
    is_paired = all(words.count(left) == words.count(right) for left, right in pairs) and words.count('"') % 2 == 0
    is_half = "but" not in words and any(pair in _FIRST_HALVES for pair in pairwise(words))
    return is_paired and not is_half and ";" not in words and words.count("‘") <= words.count("'") + words.count("’")


def spelled(read: ReadReviews, cut: Cut) -> str:
    """As its writer spelled and spaced it, but with no capital unless it begins with a name."""
    sentence = cut.argument.sentence
    text, spaced, end = read.sentences[sentence], [], 0
    for token in read.clauses.spell(*read.clauses.sentence_starts[sentence : sentence + 2]):
        start = text.index(token, end)
        spaced.append(" " * (start > end and token not in ",:%") + token.replace(" ", ""))
        end = start + len(token)
    first, *rest = (spaced[place] for place in cut.places)
    first = first.strip()
    is_name = cut.argument.tags[cut.start] == Tag.NAME or first.partition("'")[0] == "I" or rest[0] == "."
    return (first if is_name else read.usual_spelling(first)) + "".join(rest)
