import pytest

from opinsum import OpinsumError

FOREIGN = {
    "cp1251": "Отличный фильм, всем советую.",
    "koi8-r": "Очень плохо",
    "gbk": "这部电影非常好看。",
    "big5": "這部電影非常好看。",
    "shift_jis": "とても良い",
    "euc-kr": "정말 좋아요",
    "cp1253": "Πολύ καλή ταινία",
    "cp1255": "סרט מצוין",
    "cp1256": "فيلم رائع",
    "cp874": "ดีมาก",
    "cp1250": "Świetny film, było bardzo miło.",
    "iso8859-2": "Příliš dlouhé, ale skvělý herec.",
    "cp1254": "Çok iyi çalışıyor.",
    "mac-roman": "It’s a lovely café.",
    "cp850": "A lovely café.",
    "utf-16-le": "Fine.",
}
WESTERN = [
    "It’s “fine” – £5… ½ off at 20°C™, 2×3 m³",
    "Créée à Noël, « déjà été »\xa0; ŒUVRE À VOIR",
    "Größe „mäßig“, ÜBEL",
    "¡Qué película! ¿Años así?",
    "Ação não é ótima",
    "Þú ert æði",
    "Hyvää päivää, smörgås",
    "CAFÉ” sooo goooood éééé",
]


@pytest.mark.parametrize("encoding", FOREIGN)
def test_another_encoding_is_refused_until_it_is_named(read, encoding):
    content = f'film,review\nUp,Good.\nUp,"{FOREIGN[encoding]}"\n'.encode(encoding)
    with pytest.raises(OpinsumError, match=rf"a\.csv, line {1 if '16' in encoding else 3}: .*--encoding"):
        read("a.csv", content)
    assert read("a.csv", content, encoding=encoding)[0].units == ["Good.", FOREIGN[encoding]]


@pytest.mark.parametrize("review", WESTERN)
def test_windows_1252_opens_unasked(read, review):
    assert read("a.txt", review.encode("cp1252"))[0].units == [review]


@pytest.mark.parametrize("start", ["It’s a café.", "Amélie.", "Очень хорошо.", "很好看。", "Świetny."])
@pytest.mark.parametrize(("end", "marked"), [(b"Go \xf0\x9f", "Go \ufffd"), (b"A clich\xe9.", "A clich\ufffd.")])
def test_one_bad_byte_does_not_garble_the_rest(read, caplog, start, end, marked):
    content = f"review\n{start}\n".encode() + end
    with pytest.raises(OpinsumError, match=r"a\.csv, line 3: .*--encoding utf-8"):
        read("a.csv", content)
    assert read("a.csv", content, encoding="utf-8")[0].units == [start, marked]
    assert "a.csv, line 3)" in caplog.text


@pytest.mark.parametrize(("encoding", "message"), [("utf-8", "line 1: not text in utf-8"), ("zip", "no encoding is")])
def test_a_wrong_encoding_is_refused(read, encoding, message):
    with pytest.raises(OpinsumError, match=message):
        read("a.txt", FOREIGN["cp1251"].encode("cp1251"), encoding=encoding)
