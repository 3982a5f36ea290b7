import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from irl_dist.csv_tables import SplitLine, read_table, table_below
from irl_dist.errors import InputError


def read(tmp_path, text, **limits):
    (tmp_path / "list.csv").write_bytes(text.encode())
    return read_table(tmp_path / "list.csv", "list.csv", lambda names: "name" in names, **limits)


@pytest.mark.parametrize("separator", ",;\t|")
def test_titles_and_empty_rows_are_passed_over_and_rows_keep_their_lines(tmp_path, separator):
    text = '\ufeff"Closed, May,\r\n,\r\nname,why\r\nAsh,"two\r\nlines"\r\n,\r\n Birch \r\n'
    table = read(tmp_path, text.replace(",", separator))
    assert table == (["name", "why"], [["Ash", "two\nlines"], ["Birch", ""]], [4, 7], separator)


def test_under_one_name_a_line_is_one_cell_of_any_allowed_length(tmp_path):
    long = "1 2, " * 100_000 + "3"
    assert read(tmp_path, f'name\nAsh, North\n"{long}"').column(0) == ["Ash, North", long]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ('Ash,"works\nBirch,fair\n', "Line 3 of list.csv leaves a quote open"),
        ('Ash,"works\nBirch,fair\nCedar,"fair\nElm,', "Line 3 .* quote open"),
        ('Ash,"works\nBirch,pipe of 5"\n', "Line 3 .* quote open"),
        ('"Ash","works\n"Birch","fair"\n', "Line 3 .* quote open"),
        ('Ash,5" pipe\nBirch, "fair', "Line 4 .* quote open"),
        ("Ash,1,5", "Line 3 .* more cells than names"),
        ("x" * (2 << 20), "Line 3 .* over 1,048,576 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_a_line_that_would_lose_rows_or_cells_is_refused_by_its_number(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, "name,why\nOak,\n" + rows)


def test_a_file_past_its_limit_is_refused_and_one_with_no_header_is_no_table(tmp_path):
    with pytest.raises(InputError, match="over 50 characters"):
        read(tmp_path, "name\n" + "Ash\n" * 20, max_characters=50)
    assert read(tmp_path, "Ash\nBirch") is None


@settings(max_examples=100)
@given(st.lists(st.lists(st.text('a,;"', min_size=1, max_size=4), min_size=2, max_size=2), max_size=4))
def test_what_the_csv_module_writes_is_read_back(rows):
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    assert table_below(text.getvalue().split("\n"), SplitLine(-1, ",", ["a", "b"]), "list.csv").rows == rows
