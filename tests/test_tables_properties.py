"""Any input gives a table or an InputError, and what a CSV library writes comes back."""

import csv
import io
from contextlib import suppress
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from paclearn.errors import InputError
from paclearn.features.encoder import Encoder
from paclearn.tables import Labels, read, read_batches, sources
from paclearn.tables.csv.records import records, regular_rows

PIECES = [*',,,;\t|  \n\n\n\r""\'#=-.%{}[]:\0\x1f\ufeff\xa0é是', "1", "25", "1,234", "007", "1e999"]
PIECES += ["a", "yes", "NA", "Total", "13/02/24", "01/02/24", "sep=;\n", '{"a":', "1 2:3", "^.*$"]
STARTS = [
    "",
    "",
    "",
    "a,b\n",
    "a;b;c\n1;2;3\n",
    '{"a":1}\n',
    "@relation r\n@attribute a real\n@data\n",
]
messy_text = st.tuples(st.sampled_from(STARTS), st.lists(st.sampled_from(PIECES), max_size=30)).map(
    lambda parts: (parts[0] + "".join(parts[1])).encode()
)


@settings(max_examples=300)
@given(messy_text | st.binary(max_size=60))
def test_any_bytes_give_a_table_or_a_message(content):
    with suppress(InputError):
        table = read(io.BytesIO(content))
        table.digest()
        for name in table.names:
            assert len(table.cells(name)) == len(Labels.of(table, name)) == len(table)
            for parse in (table.numbers, table.days):
                with suppress(InputError):
                    assert len(parse(name)) == len(table)
        Encoder.fit(table)


cells = st.text(",;\t \"\n'a1é", max_size=5)


@settings(max_examples=100)
@given(
    st.lists(st.tuples(cells, cells), max_size=8),
    st.sampled_from(",;"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(5, 200),
)
def test_written_rows_come_back_whatever_the_borders(rows, separator, quoting, chunk_bytes):
    rows = [("p", "q")] * 200 + rows
    writer = csv.writer(file := io.StringIO(), delimiter=separator, quoting=quoting)
    writer.writerows([("n", "a", "b"), *((index, *row) for index, row in enumerate(rows))])
    with patch.object(sources, "CHUNK_BYTES", chunk_bytes):
        batches = list(read_batches(io.BytesIO(file.getvalue().encode())))
    found = [row for batch in batches for row in zip(*map(batch.cells, "ab"), strict=True)]
    assert [(a or "", b or "") for a, b in found] == rows


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from(["a", ",", '"', "\n", " ", 'a,"b"\n', "a,b\n", "a" * 29]), max_size=12)
)
def test_the_quick_check_passes_only_what_the_careful_split_agrees_with(pieces):
    text = "".join(pieces) + "\n"
    if found := regular_rows(text.encode(), ",", 2, ()):
        careful = list(records(text[: found[0]], ",", last=True))
        assert [record.line for record in careful] == list(found[1][:-1])
        assert {len(record.fields) for record in careful} == {2}


def test_a_blank_line_within_a_cell_does_not_fail_the_quick_check():
    assert regular_rows(b'"t\n\nu",1\n', ",", 2, ("text", "y")) is not None
