import io
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktdt.io import ArticleFile
from sktdt.persistence._seen import SeenArticles


def admit(seen, export):
    text = export if isinstance(export, str) else json.dumps(export)
    with ArticleFile(io.BytesIO(text.encode())) as file:
        return [part.tolist() for part in seen.admit(file)]


CORRECTIONS = pytest.mark.filterwarnings("ignore:.*taken for a correction")


@CORRECTIONS
@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.lists(st.tuples(st.integers(0, 5), st.sampled_from("ab"), st.integers(1, 3)),
                      max_size=5), max_size=3),
    st.booleans(),
)  # fmt: skip
def test_against_a_dict(exports, with_ids):
    seen, reference = SeenArticles(), {}
    for export in exports:
        keys = [id_ if with_ids else (text, day) for id_, text, day in export]
        new_rows = []
        for row in sorted(range(len(export)), key=lambda row: export[row][2]):
            if keys[row] not in reference:
                reference[keys[row]] = len(reference)
                new_rows.append(row)
        records = [
            {"id" if with_ids else "no": id_, "text": text, "date": f"2013/7/{day}"}
            for id_, text, day in export
        ]
        assert admit(seen, records) == [[reference[key] for key in keys], new_rows]


@CORRECTIONS
def test_an_article_is_the_same_in_any_format():
    seen = SeenArticles()
    admit(seen, [{"id": 7.0, "text": "a"}, {"id": None, "text": "b\nc"}])
    assert admit(seen, 'id,text\r\n 7,corrected\r\n,"b\r\nc "\r\n007,a\r\n') == [[0, 1, 2], [2]]


def test_exports_with_and_without_ids_overlap():
    seen = SeenArticles()
    assert admit(seen, "id,text\n1,a\n") == [[0], [0]]
    assert admit(seen, "text\nb\na\n") == [[1, 0], [0]]
    assert admit(seen, "id,text\n1,a\n2,b\n3,a\n") == [[0, 1, 2], [2]]


def test_empty_articles_are_told_apart_by_their_other_cells():
    assert admit(SeenArticles(), "url,text\nx,\ny,\nx,\n")[0] == [0, 1, 0]


def test_file_names_may_be_used_again(tmp_path):
    seen = SeenArticles()
    for text in ["today", "tomorrow"]:
        (tmp_path / "1.txt").write_text(text)
        with ArticleFile(tmp_path) as file:
            seen.admit(file)
    assert len(seen) == 2


def test_ids_that_start_again_each_day_are_refused():
    seen = SeenArticles()
    admit(seen, [{"id": n, "title": f"Monday {n}", "text": "a"} for n in range(20)])
    corrected = [{"id": n, "title": f"Monday {n * (n > 3)}", "text": "b"} for n in range(20)]
    with pytest.warns(UserWarning, match="record 2: .* another headline, as were 2 others"):
        assert admit(seen, corrected)[1] == []
    with pytest.raises(ValueError, match=r"record 1: its id was seen before.*--id-column"):
        admit(seen, [{"id": n, "title": f"Tuesday {n}", "text": "c"} for n in range(20)])


def test_an_article_first_seen_without_an_id_is_then_known_by_its_id():
    seen = SeenArticles()
    admit(seen, "title,text\nA,a\nB,b\n")
    assert admit(seen, "id,title,text\n1,A,a\n1,A,a\n,A,a\n") == [[0, 0, 0], []]
    assert admit(seen, "id,title,text\n1,A,corrected\n") == [[0], []]
    assert admit(seen, "title,text\nB,b\nA,a\n") == [[1, 0], []]


def test_ids_that_pandas_wrote_as_floats_are_the_same_ids():
    seen = SeenArticles()
    admit(seen, "id,text\n7,a\n")
    assert admit(seen, "id,text\n7.0,a\n7.10,b\n70,c\n") == [[0, 1, 2], [1, 2]]


@pytest.mark.parametrize("id_", ["NULL", "\\N", "NaN", "#N/A", "-", "1.23457E+17"])
def test_a_stand_in_for_an_id_does_not_make_articles_the_same(id_):
    assert admit(SeenArticles(), f"id,text\n{id_},a\n{id_},b\n{id_},a\n") == [[0, 1, 0], [0, 1]]


def test_an_article_is_the_same_after_a_trip_through_cp932():
    seen, export = SeenArticles(), "title,text\n3〜5日,気温は−2度、‖¢£¬\n"
    admit(seen, export)
    assert admit(seen, export.encode("cp932").decode("cp932")) == [[0], []]
