import json
import random

from nltk.stem import PorterStemmer

from opinsum.text.porter import porter_stem
from opinsum.writing.abstractive.folder import BUNDLED, DESCRIPTION

PARTS = """a e i o u y y y b l ll s t w x z at bl iz ed eed ied ing ies sses ly ally alli ational tional enci anci izer
    entli eli ousli ization ation ator alism iveness fulness ousness aliti iviti biliti fully logy icate ative alize
    iciti ical ful ness al ance ence er ic able ible ant ement ment ent ion ou ism ate iti ous ive ize"""
IRREGULAR = "sky skies dying lying tying news innings outing outings cannings howe proceed exceed succeed DYING"


def test_stems_are_those_that_saved_models_hold():
    chance = random.Random(0)
    made_up = ["".join(chance.choices(PARTS.split(), k=chance.randint(1, 4))) for _ in range(5000)]
    words = [*json.loads((BUNDLED / DESCRIPTION).read_bytes())["vocabulary"], *made_up, *IRREGULAR.split(), ""]
    assert list(map(porter_stem, words)) == list(map(PorterStemmer().stem, words))


def test_known_stems():
    words = "generously hopping hoping ties cried skies dying enjoy biology controlling"
    assert " ".join(map(porter_stem, words.split())) == "gener hop hope tie cri sky die enjoy biolog control"
