import pytest
import torch

from opinsum.reading import bundled_reader, read_texts
from opinsum.writing.from_points.claims import best_claims
from opinsum.writing.from_points.cuts import argument_of, cuts_of, spelled
from opinsum.writing.from_points.network import bundled_network

ARGUMENTS = [
    "This makes them far too costly for such families.",
    "Furthermore, school uniforms are expensive for poor families.",
    "Smith, John, School Uniforms and Poor Families, 2004, page 12",
    "Because the uniforms that schools sell to poor families.",
    "They must therefore buy these expensive uniforms every year.",
]


def cuts(sentence):
    read = read_texts(bundled_reader(), [sentence])
    return [spelled(read, cut) for cut in cuts_of(argument_of(read, 0))]


def claim(arguments, heading=""):
    read = read_texts(bundled_reader(), arguments)
    return best_claims(bundled_network(torch.device("cpu")), [(read, read.clauses.first_clauses[:-1])], [heading])[0]


@pytest.mark.parametrize(
    ("sentence", "cut"),
    [
        ("However, bans are, in fact, very costly (see Smith).", "bans are very costly"),
        ("Drugs, such as heroin, are therefore dangerous.", "drugs are dangerous"),
        ("We should end bans because they are costly, which is sad.", "they are costly"),
        ("Studies show that bans do n't stop crime; they are costly.", "bans don't stop crime"),
        (
            "Sadly, the U.S. has lost $2.5 billion, or 3% of its trade.",
            "the U.S. has lost $2.5 billion, or 3% of its trade",
        ),
    ],
)
def test_links_and_asides_are_cut_away(sentence, cut):
    assert cut in cuts(sentence)


@pytest.mark.parametrize(
    ("sentence", "kept"),
    [
        ("If the police are honest, bans will stop crime.", "if"),
        ("Bans will stop crime, but only if the police are honest.", "if"),
        ("Bans will stop crime, and they are cheap, unless the police are corrupt.", "unless"),
        ("Bans are not cheap (unless the police are honest).", "unless"),
        ("It is not true that bans will stop crime.", "not"),
        ("No study has shown that bans will stop crime.", "no"),
        ("Critics claim that bans are cheap, and bans will stop crime.", "claim"),
        ("Bans will stop crime, critics claim.", "claim"),
        ("Bans are not only cheap, but they will stop crime.", "crime"),
        ("Bans and taxes are cheap.", "bans"),
    ],
)
def test_no_cut_loses_what_bears_on_it(sentence, kept):
    offered = cuts(sentence)
    assert offered
    assert [cut for cut in offered if kept not in cut.lower().replace("(", "").split()] == []


@pytest.mark.parametrize("text", ["Will bans stop crime?", "A ban on guns", "...", "(however)", "(" * 5000])
def test_what_states_nothing_has_no_claim(text):
    assert claim([text]) is None


@pytest.mark.parametrize("order", [1, -1])
def test_the_claim_stands_alone_in_any_order(order):
    text, evidence = claim(ARGUMENTS[::order])
    assert text == "school uniforms are expensive for poor families"
    assert evidence[0] == ARGUMENTS[1]


def test_the_heading_decides_between_equal_claims():
    arguments = ["Trains are good for cities.", "Parks are good for cities."]
    assert [claim(arguments, f"We need more {thing}").text.split()[0] for thing in ("trains", "parks")] == [
        "trains",
        "parks",
    ]
