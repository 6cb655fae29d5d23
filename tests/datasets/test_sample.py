import pytest

from sktdt.datasets import load_sample


@pytest.fixture(scope="module")
def sample():
    return load_sample()


def test_rows_are_complete_distinct_and_in_date_order(sample):
    assert list(sample) == ["id", "date", "title", "text", "story", "kind", "phase"]
    assert len(sample) == 150
    assert sample.notna().all(axis=None)
    assert sample.id.is_unique and sample.title.is_unique and sample.text.is_unique
    assert sample.date.dtype == "datetime64[us]"
    assert sample.date.is_monotonic_increasing


def test_articles_open_with_a_lead_paragraph_that_reports_an_event(sample):
    leads = sample.text.str.split("\n").str[0]
    assert (leads != sample.text).all()
    assert leads.str.contains("[ただ]。").all()
    assert sample.text.str.len().between(140, 300).all()


def test_stories_are_interleaved(sample):
    assert (sample.story == sample.story.shift()).mean() < 0.2


def test_every_kind_has_stories_for_five_folds(sample):
    stories = sample.groupby("story").agg(
        kind=("kind", "first"), n_kinds=("kind", "nunique"), n_phases=("phase", "nunique")
    )
    assert (stories.n_kinds == 1).all()
    assert stories[stories.n_phases >= 2].kind.value_counts().to_dict() == {
        "事件": 8,
        "事故": 8,
        "災害": 8,
        "政治": 7,
    }


def test_a_caller_cannot_change_the_next_load():
    del load_sample()["text"]
    assert "text" in load_sample()
