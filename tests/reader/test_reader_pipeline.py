"""Tables read the same however people save them, or are refused with the place of the fault."""

import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reader_support import DISTRIBUTED, needs_data, read_numbers, repeatable, saved_tables

from widthwise.errors import WidthwiseError
from widthwise.reader.columns import Reading, read_training
from widthwise.reader.limits import MAX_ROWS


@repeatable
@given(saved_tables())
def test_every_way_of_saving_a_table_reads_the_same(saved, table):
    content, values, names = table
    found = read_numbers(saved(content))
    assert (found.values.tolist(), found.names) == (values, names)


@repeatable
@given(st.one_of(st.binary(max_size=60), st.text('0123.,;\t \n"#ab-', max_size=60)))
def test_anything_else_is_read_or_refused_in_one_line(saved, content):
    try:
        assert np.isfinite(read_training(saved(content), Reading(1)).values).all()
    except WidthwiseError as error:
        assert "\n" not in str(error)


@repeatable
@given(saved_tables(), st.data())
def test_a_spoilt_cell_never_costs_a_row_silently(saved, table, data):
    rows = [[f"{value:.2f}" for value in row] for row in table[1]]
    row, column = data.draw(st.integers(0, len(rows) - 1)), data.draw(st.integers(0, len(rows[0]) - 1))
    rows[row][column] = data.draw(st.sampled_from(["", "NA", "1x", '"2', "#DIV/0!", "inf"]))
    header = data.draw(st.sampled_from([[], [list("abcde")[: len(rows[0])]]]))
    try:
        found = read_numbers(saved("\n".join(map(",".join, header + rows))))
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
    found = read_numbers(saved(text))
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
        ("a;c;b\n1.5;2.5;1,5\n2.5;3.5;2,5", "'1,5' has another decimal mark"),
        ("a,b\n1,5,2\n", "line 2: 3 cells"),
        ("a,b\n1,2\n3,4\n5\n6,7", "line 4: 1 cells"),
        ("a,a\n1,2\n", "named 'a'"),
        ("a;b\n1,234;2\n3;4", "'1,234' may have decimals or thousands"),
        ("a;b\n1.234;2\n3;4", "'1.234' may have decimals or thousands"),
        ("a;b\n1,5;2,5\n3.5;4", "line 3, column 'a'"),
        ("a,b\nm,kg\n1,2\n3,4\n5,6", "lines 1 and 2 both look like"),
        ("a,b\n(1.5),(2)\n1,2\n3,4", "line 2, column 'a': '(1.5)' is not"),
        ("1.5,abc\n1,2\n3,4", "may be names or data"),
        ('a,b,c\n1,2,"x\n3,4,y\n5,6,"z"', "line 2: a quotation mark is never closed"),
        (b"\x89HDF" + bytes(60), "neither text, a workbook nor Parquet"),
        (b"\xd0\xcf\x11\xe0" + bytes(60), "not a whole workbook"),
        (b"PK\x03\x04 cut short", "not a whole .xlsx"),
        pytest.param("a,b\n" + "1,2\n" * (MAX_ROWS + 1), "limit of 50,000", id="too long"),
        pytest.param("1," * 1001 + "\n", "limit of 1,000", id="too wide"),
    ],
)
def test_other_tables_are_refused_with_the_place(saved, text, message):
    with pytest.raises(WidthwiseError, match=re.escape(message)):
        read_numbers(saved(text))
