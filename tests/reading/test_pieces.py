import pytest

from opinsum.reading.pieces import Pieces

PIECES = Pieces(["[UNK]", "kettle", "##s", "##2", "cafe", "-"])


@pytest.mark.parametrize(
    ("word", "pieces"),
    [
        ("Kettle", "kettle"),
        ("KETTLES2", "kettle ##s ##2"),
        ("Cafés", "cafe ##s"),
        ("cafe-kettle", "cafe - kettle"),
        ("pot", "[UNK]"),
    ],
)
def test_plain_words_and_others_are_cut_alike(word, pieces):
    assert [PIECES.names[piece] for piece in PIECES.of([word]).indices] == pieces.split()
