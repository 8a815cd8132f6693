"""A categorical column becomes one indicator input per category."""

import pytest
from reader_support import refusal

from widthwise.errors import WidthwiseError
from widthwise.reader.columns import Reading, read_test, read_training

PENGUINS = "bill,species,y,site\n39.1,Gentoo,5,10\n46.5,Adelie,3,2\n40,Gentoo,4,2\n41,NA,6,7\n"
READING = Reading("y", drop_missing=True, categorical=["site", 2])


def test_sorted_indicators_take_the_place_of_their_column(saved):
    found = read_training(saved(PENGUINS), READING)
    assert found.names == ["bill", "species=Adelie", "species=Gentoo", "site=10", "site=2", "y"]
    assert found.values.tolist() == [[39.1, 0, 1, 1, 0, 5], [46.5, 1, 0, 0, 1, 3], [40, 0, 1, 0, 1, 4]]
    assert found.categories == {"species": ["Adelie", "Gentoo"], "site": ["10", "2"]}
    assert (found.unused, found.target_column) == ([], 3)


def test_a_test_file_gets_the_categories_of_the_training_file(saved):
    training = read_training(saved(PENGUINS), READING)
    test = read_test(saved("species,site,y,bill\nGentoo,2,1,50", "test.csv"), READING, training)
    assert (test.names, test.values.tolist()) == (training.names, [[50, 0, 1, 0, 1, 1]])
    with pytest.raises(WidthwiseError, match=r"line 2, column 'species': 'Emperor' is not among.*'Adelie'"):
        read_test(saved("species,site,y,bill\nEmperor,2,1,50", "test.csv"), READING, training)


def test_classes_can_be_told_from_categories_alone(saved):
    reading = Reading("y", classes=True, header=1, categorical=["id"])
    found = read_training(saved("id,y\nb=1,yes\na,no\n"), reading)
    assert (found.names, found.labels) == (["id=a", "id=b=1", "y"], ["yes", "no"])
    assert read_test(saved("y,id\nno,b=1", "test.csv"), reading, found).values.tolist() == [[0, 1, 0]]


def test_two_spellings_of_a_category_are_merged_only_if_they_look_the_same(saved):
    text = "kind,y\ncaf\u00e9,1\ncafe\u0301,2\nGentoo,4\nGENTOO,3\nAdelie,5\nAdelie,6"
    found = read_training(saved(text), Reading("y", categorical=["kind"]))
    assert found.categories == {"kind": ["Adelie", "GENTOO", "Gentoo", "café"]}
    assert "both 'GENTOO' and 'Gentoo'" in found.notes[0]


def test_the_refusal_of_a_text_input_names_both_remedies(saved):
    for text, name in [(PENGUINS, "species"), ("doors,y\n2,1\n4,2\nmore,3\n2,4\n4,5\nmore,7", "doors")]:
        message = refusal(saved(text))
        assert f"--categorical '{name}'" in message
        assert f"--drop '{name}'" in message
    assert "--categorical" not in refusal(saved("a,y\n1,x\n2,z"))


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (PENGUINS, {"categorical": ["species"]}, "line 5, column 'species': the category is missing"),
        (PENGUINS, {"categorical": ["specis"]}, "did you mean 'species'"),
        (PENGUINS, {"categorical": ["y"]}, "both the target and a categorical"),
        (PENGUINS, {"categorical": [2], "drop": ["species"]}, "both dropped and a categorical"),
        ("a,a=x,y\nx,1,2\nz,3,4", {"categorical": ["a"]}, "2 columns are named 'a=x'"),
        pytest.param(
            "a,y\n" + "".join(f"x{n},1\n" for n in range(1000)),
            {"categorical": ["a"]},
            "1,000 categories",
            id="too many",
        ),
    ],
)
def test_what_cannot_be_coded_is_refused(saved, text, options, message):
    assert message in refusal(saved(text), **options)


@pytest.mark.parametrize("other", ["CAFÉ", "cafe\N{COMBINING ACUTE ACCENT}", "café."])
def test_a_class_that_is_spelt_in_two_ways_gets_a_note(saved, other):
    path = saved(f"size,kind\n1,café\n2,shop\n3,{other}\n4,shop\n".encode("utf-8-sig"))
    assert any(
        "spell them alike" in note for note in read_training(path, Reading("kind", classes=True)).notes
    )
