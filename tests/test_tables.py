"""Tables as people save them."""

import re
import shlex
import tracemalloc
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from harness import DISTRIBUTED, needs_data
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from widthwise.data import sheets
from widthwise.data.columns import Reading, read_test, read_training
from widthwise.data.table import MAX_ROWS, drop_flag, read_columns, read_table
from widthwise.errors import WidthwiseError

reusing_tmp_path = settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def saved(tmp_path):
    def save(content, name="t.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@st.composite
def saved_tables(draw):
    columns, pick = draw(st.integers(2, 5)), lambda *options: draw(st.sampled_from(options))
    numbers = st.integers(-(10**7), 10**7).map(lambda cents: cents / 100)
    values = draw(st.lists(st.lists(numbers, min_size=columns, max_size=columns), min_size=6, max_size=12))
    names = draw(st.permutations(["a", "größe", "T°C", "=1+x", "<b>"]))[:columns]
    delimiter, quote = pick(",", ";", "\t", " ", "|"), pick("", '"')
    mark, pad = pick(".", ",") if delimiter != "," or quote else ".", pick("", " ", "   ")
    trailing = "" if delimiter == " " else delimiter * pick(0, 2)

    def line(cells):
        return delimiter.join(f"{pad}{quote}{cell}{quote}{pad}" for cell in cells) + trailing

    header = pick("plain", "none", "commented")
    lines = [line(f"{value:.2f}".replace(".", mark) for value in row) for row in values]
    lines.insert(draw(st.integers(0, len(lines))), pick("", trailing, "  "))
    lines = {"plain": [line(names)], "none": [], "commented": ["# " + line(names)]}[header] + lines
    lines = (
        pick([], [f"sep={delimiter}"] * (delimiter != " "), ["Measurements", ""])
        + lines
        + pick([], ["", trailing])
    )
    encoding = pick("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
    content = pick("\n", "\r\n", "\r").join(lines).encode(encoding)
    return content, values, [str(n + 1) for n in range(columns)] if header == "none" else names


@reusing_tmp_path
@given(saved_tables())
def test_every_way_of_saving_a_table_reads_the_same(saved, table):
    content, values, names = table
    found = read_table(saved(content))
    assert (found.values.tolist(), found.names) == (values, names)


@reusing_tmp_path
@given(st.one_of(st.binary(max_size=60), st.text('0123.,;\t \n"#ab-', max_size=60)))
def test_anything_else_is_read_or_refused_in_one_line(saved, content):
    try:
        assert np.isfinite(read_training(saved(content), Reading(1)).values).all()
    except WidthwiseError as error:
        assert "\n" not in str(error)


@reusing_tmp_path
@given(saved_tables(), st.data())
def test_a_spoilt_cell_never_costs_a_row_silently(saved, table, data):
    rows = [[f"{value:.2f}" for value in row] for row in table[1]]
    row, column = data.draw(st.integers(0, len(rows) - 1)), data.draw(st.integers(0, len(rows[0]) - 1))
    rows[row][column] = data.draw(st.sampled_from(["", "NA", "1x", '"2', "#DIV/0!", "inf"]))
    header = data.draw(st.sampled_from([[], [list("abcde")[: len(rows[0])]]]))
    try:
        found = read_table(saved("\n".join(map(",".join, header + rows))))
    except WidthwiseError as error:
        assert re.search(rf"lines? (\d+ and )?{row + 1 + len(header)}\b", str(error))
    else:
        assert any("line 1" in note for note in found.notes)


@needs_data
@pytest.mark.parametrize("name", sorted(path.name for path in DISTRIBUTED.glob("*")))
def test_the_published_files_read_right(name):
    clean = pd.read_csv(
        DISTRIBUTED.parent / {"E": "energy.csv", "h": "boston.csv", "s": "sic97.csv"}[name[0]]
    )
    found = read_training(DISTRIBUTED / name, Reading("rainfall" if name[0] == "s" else clean.shape[1]))
    # The exports round one heating load from 6.366 to 6.37.
    assert np.sum(~np.isclose(found.values, clean, rtol=1e-12)) == name.endswith(".csv")


@pytest.mark.parametrize(
    ("text", "values", "note"),
    [
        ('\ufeff"a", b\r\n\r\n1, 2\r\n3,4e0\r\n,\r\n', [[1, 2], [3, 4]], None),
        ("0,1\n1,2\n3,4\n", [[1, 2], [3, 4]], "as the names"),
        ("0,1,y\n1,2,3\n0,1,6", [[1, 2, 3], [0, 1, 6]], "line 1"),
        ("1,5 200,5\n2,5 300,5", [[1.5, 200.5], [2.5, 300.5]], "no header"),
        ("y,400,410\n1,2,3\n4,5,6", [[1, 2, 3], [4, 5, 6]], "line 1"),
        ("a;b\n1.234,5;2\n1.000;\N{MINUS SIGN}3", [[1234.5, 2], [1000, -3]], "thousands"),
        ('a,b\n"1,234.5",2\n"1,000",3', [[1234.5, 2], [1000, 3]], "thousands"),
        ("a,b\n1.234,2\n3.456,4", [[1.234, 2], [3.456, 4]], None),
        ("a,b\n[m],(kg)\n1,2\n3,4\n5,6", [[1, 2], [3, 4], [5, 6]], "units"),
        ('"a\nlong",b\n1,2\n# 9,9\n3,4', [[1, 2], [3, 4]], "1 commented lines"),
        ("Exported,today,by me\n\na,b\n1,2\n3,4", [[1, 2], [3, 4]], "title"),
        ("rain\n2\nx\tmetres\ny\n1 2\n3 4\n5 6\n7 8", [[1, 2], [3, 4], [5, 6], [7, 8]], None),
    ],
)
def test_odd_tables_read_whole_and_say_what_was_assumed(saved, text, values, note):
    found = read_table(saved(text))
    assert found.values.tolist() == values
    assert note in " ".join(found.notes) if note else not found.notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "has 0 columns"),
        ("a\n1\n2", "has 1 columns"),
        ("a,b\n", "no rows"),
        ("a,b\n1,\n", "line 2, column 'b': the value is missing"),
        ("1,NA\n3,4\n", "line 1, column '2'"),
        ("a,b\n1,2\ninf,2", "line 3, column 'a'"),
        ("a,b\n1,x\n2,y", "'x' is text, as is the whole column"),
        ("a,b\n1,5,2\n", "line 2: 3 cells"),
        ("a,b\n1,2\n3,4\n5\n6,7", "line 4: 1 cells"),
        ("a,a\n1,2\n", "named 'a'"),
        ("a;b\n1,234;2\n3;4", "'1,234' may have decimals or thousands"),
        ("a;b\n1.234;2\n3;4", "'1.234' may have decimals or thousands"),
        ("a;b\n1,5;2,5\n3.5;4", "line 3, column 'a'"),
        ("a,b\nm,kg\n1,2\n3,4\n5,6", "lines 1 and 2 both look like"),
        ("1.5,abc\n1,2\n3,4", "may be names or data"),
        ('a,b,c\n1,2,"x\n3,4,y\n5,6,"z"', "line 2: a quotation mark is never closed"),
        (b"\xd0\xcf\x11\xe0" + bytes(60), "neither text nor an .xlsx"),
        (b"PK\x03\x04 cut short", "not a whole .xlsx"),
        pytest.param("a,b\n" + "1,2\n" * (MAX_ROWS + 1), "limit of 5,000", id="too long"),
        pytest.param("1," * 1001 + "\n", "limit of 1,000", id="too wide"),
    ],
)
def test_other_tables_are_refused_with_the_place(saved, text, message):
    with pytest.raises(WidthwiseError, match=re.escape(message)):
        read_table(saved(text))


def test_the_decimal_mark_can_be_given(saved):
    path = saved("a;b\n1,234;2\n3;4")
    assert [read_columns(path, decimal=mark).values[0, 0] for mark in ("comma", "point")] == [1.234, 1234]


def test_a_workbook(tmp_path):
    book = openpyxl.Workbook()
    for sheet, factor in [(book.create_sheet("first"), 1), (book.create_sheet("second"), 2)]:
        for row in [
            ["Title"],
            [],
            [None, "a", "b"],
            [None, 1.234 * factor, 2],
            [None, "3.5", 4],
            [None, 5, 6],
        ]:
            sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    found = read_training(path, Reading("b"))
    assert found.values.tolist() == [[1.234, 2], [3.5, 4], [5, 6]]
    assert all(words in " ".join(found.notes) for words in ("not 'second'", "as a title", "which is empty"))
    assert read_training(path, Reading("b", sheet="second")).values[0, 0] == 2.468
    with pytest.raises(WidthwiseError, match="did you mean 'second'"):
        read_training(path, Reading("b", sheet="secnd"))
    book.active.append(["A cover"])
    book.save(path)
    with pytest.raises(WidthwiseError, match=r"Read sheet 'Sheet', and not 'first'.*--sheet"):
        read_training(path, Reading("b"))
    book.active.sheet_state = "hidden"
    book.save(path)
    assert read_training(path, Reading("b")).values[0, 0] == 1.234
    with pytest.raises(WidthwiseError, match=r"no column 'c'.*Read sheet 'first'"):
        read_training(path, Reading("c"))


def test_rows_that_sum_up_the_others_are_noticed(saved):
    data = pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (24, 3)), ["a"] * 24, list("xzy")).round(2)

    def notes(*parts):
        frame = pd.concat(part if part.ndim == 2 else part.to_frame(part.name or "b").T for part in parts)
        return " ".join(read_training(saved(frame.to_csv()), Reading("y")).notes[1:])

    total, first, second = data.sum().rename("all"), data[:12], data[12:]
    for parts, line in [
        ((data, total), 26),
        ((total, data), 2),
        ((data, total * [0, 0, 1], data.mean()), 26),
        ((first, first.sum(), second, second.sum(), total), 28),
    ]:
        with pytest.raises(WidthwiseError, match=f"line {line} holds the total"):
            notes(*parts)
    assert "Line 26 holds about the means" in notes(data, data.mean())
    assert "'sum' on line 4." in notes(data[:2], data[:2].sum().rename("Subtotal"), data[2:])
    coded = notes(data, total * 0 - 999)
    assert "far beyond the rest on line 26 (-999)" in coded
    assert "nearly the target" not in coded
    assert not notes(data, data.max())


@pytest.mark.parametrize("scale", [1, 300])
@pytest.mark.parametrize("label", ["", "land,"])
def test_years_can_be_names(saved, scale, label):
    rows = [f"{label}{n * scale},{n * scale + 5},{(9 - n) * scale}" for n in range(10)]
    found = read_columns(saved("\n".join([f"{label}2019,2020,2021", *rows])))
    assert (found.names[-3:], len(found.values)) == (["2019", "2020", "2021"], 10)
    assert "Read line 1 as the names" in found.notes[0]
    assert len(read_columns(saved("\n".join(f"{2000 + n},{2001 + n},2020" for n in range(10)))).values) == 10


@pytest.mark.parametrize("header", [",a,y", "ID,a,y", "a,y", "Unnamed: 0,a,y"])
def test_an_index_is_left_out_and_reported(saved, header):
    found = read_training(saved(f"{header}\n1,5,6\n2,7,9\n3,4,4"), Reading("y"))
    assert found.names == ["a", "y"]
    assert "looks like an index" in found.notes[0]


def test_text_columns_and_missing_values_are_left_out_only_when_asked(saved):
    path = saved("day,town,a,y\n1,Ulm,5,6\n2,Bonn,,9\n3,Kiel,4,4\n4,Ulm,1,NA\n5,Jena,2,2")
    with pytest.raises(WidthwiseError, match=r"line 2, column 'town'.*--drop 'town'"):
        read_training(path, Reading("y", drop_missing=True))
    with pytest.raises(WidthwiseError, match=r"line 3, column 'a'.*--drop-missing"):
        read_training(path, Reading("y", ["town"]))
    with pytest.raises(WidthwiseError, match="one column at a time"):
        read_training(path, Reading("y", ["town,day"]))
    reading = Reading("y", ["town"], drop_missing=True)
    found = read_training(path, reading)
    assert (found.values.tolist(), found.rows.tolist()) == ([[1, 5, 6], [3, 4, 4], [5, 2, 2]], [0, 2, 4])
    assert found.notes == ["Left out 2 of 5 rows for missing values, on lines 3, 5."]
    assert read_test(saved("y,a,day\n1,2,3", "test.csv"), reading, found).values.tolist() == [[3, 2, 1]]
    with pytest.raises(WidthwiseError, match="has a column 'b'"):
        read_test(saved("y,a,day,b\n1,2,3,4", "test.csv"), reading, found)


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126)))
def test_a_name_in_a_remedy_stays_text_in_a_shell(name):
    assert shlex.split(drop_flag(name)) == ["--drop", name]


def test_a_file_past_the_limits_is_refused_without_being_read(tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("w") as file:
        file.write("a,b\n" + "1,2\n" * 2000)
        file.truncate(sheets.MAX_BYTES + 1)
    with zipfile.ZipFile(tmp_path / "packed.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", bytes(2_000_000))
    monkeypatch.setattr(sheets, "MAX_BYTES", 1_000_000)
    for name in ("huge.csv", "packed.xlsx"):
        with pytest.raises(WidthwiseError, match="MB, over the limit"):
            read_table(tmp_path / name)


def test_memory_is_about_that_of_the_numbers(tmp_path):
    values = np.random.default_rng(0).normal(size=(4000, 20))
    np.savetxt(tmp_path / "t.txt", values)
    tracemalloc.start()
    found, peak = read_table(tmp_path / "t.txt"), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    np.testing.assert_array_equal(found.values, values)
    assert peak < 3 * values.nbytes
