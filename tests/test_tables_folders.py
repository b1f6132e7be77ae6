"""Parquet folders, mail and tagged text, as their programs leave them."""

import polars as pl
import pytest

from paclearn.errors import InputError
from paclearn.tables import read


def part(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(columns).write_parquet(path)


def test_only_the_folders_within_give_columns(tmp_path):
    folder = tmp_path / "x=7" / "rows"
    part(folder / "zip=01234/town=St%20Ives/part-0.parquet", x=[1, 2])
    part(folder / "zip=20000/town=__HIVE_DEFAULT_PARTITION__/000000_0", x=[3])
    part(folder / "_temporary/part-0.parquet", x=[9])
    (folder / "README").write_text("Parts.")
    table = read(folder)
    assert table.numbers("x").tolist() == [1, 2, 3]
    assert table.texts("zip").to_list() == ["01234", "01234", "20000"]
    assert table.texts("town").to_list() == ["St Ives", "St Ives", None]


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/x", "metadata/v1.metadata.json"])
def test_a_table_with_a_log_of_deletions_is_refused(tmp_path, log):
    part(tmp_path / "day=1/part-0.parquet", x=[1])
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).touch()
    for folder in (tmp_path, tmp_path / "day=1"):
        with pytest.raises(InputError, match="deleted rows"):
            read(folder)


@pytest.mark.parametrize("first", ["1,3", "2"])
def test_libsvm_with_several_labels_is_refused(tmp_path, first):
    (tmp_path / "rows").write_text(f"{first} 1:0.5 2:1\n0,2 1:2\n1,2 2:3\n")
    with pytest.raises(InputError, match="several labels"):
        read(tmp_path / "rows")


def test_deleted_mail_is_skipped(tmp_path):
    marks = ["X-Mozilla-Status: 0001", "X-Mozilla-Status: 0009", "X-Status: AD", "X-Status: A"]
    box = [f"From a\nSubject: box {n}\n{mark}\n\n\n" for n, mark in enumerate(marks)]
    (tmp_path / "spam.mbox").write_text("".join(box))
    (tmp_path / "ham/cur").mkdir(parents=True)
    for flags in ("S", "ST", "Ta"):
        (tmp_path / f"ham/cur/1.HOST:2,{flags}").write_text(f"Subject: dir {flags}\n\n")
    table = read(tmp_path)
    assert table.texts("text").to_list() == ["box 0", "box 3", "dir S"]
    assert "Skipped 4 messages marked as deleted." in table.notes


@pytest.mark.parametrize(
    ("encoding", "subject", "body"),
    [
        ("cp1252", "Réunion à côté du café", "Voilà, ça coûte 5 € de plus, désolé."),
        ("cp1252", "Grüße", "Schöne Grüße aus München"),
        ("gb18030", "会议通知", "明天下午三点在会议室开会，请大家准时参加。"),
        ("gb18030", "发票", "本公司可以代开各种发票，欢迎来电咨询。"),
        ("utf-8", "Привет", "Как дела у тебя сегодня?"),
    ],
)
def test_mail_that_declares_no_charset(tmp_path, encoding, subject, body):
    (tmp_path / "a.eml").write_bytes(f"Subject: {subject}\n\n{body}\n".encode(encoding))
    assert read(tmp_path / "a.eml").texts("text").to_list() == [f"{subject}\n{body}"]


@pytest.mark.parametrize(
    ("text", "words", "tags"),
    [
        ("1 We P\n2 swim V\n\n1 3 N\n2 fish N\n", "We swim 3 fish", [*"PVNN"]),
        ("0\tWe\twe\tP\n1\tgo\tgo\tV\n\n2\tHi\thi\tI\n", "We go Hi", [*"PVI"]),
        ("1-2 du _\n1 de P\n2 le D\n", "de le", [*"PD"]),
        ("1 We\n2 swim\n", "We swim", [None, None]),
        ("1 CD N\n2 CD N\nfish NN N\n", "1 2 fish", [*"NNN"]),
        ("7 ODD\n4 EVEN\n", "7 4", ["ODD", "EVEN"]),
    ],
)
def test_numbered_words(tmp_path, text, words, tags):
    (tmp_path / "a.conll").write_text(text)
    table = read(tmp_path / "a.conll")
    assert (table.texts("word").to_list(), table.texts("tag").to_list()) == (words.split(), tags)
