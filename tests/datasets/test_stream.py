from collections import Counter

import numpy as np
import pandas as pd
import pytest

from sktdt import NounExtractor
from sktdt.datasets import iter_stream, load_sample, make_stream


@pytest.fixture(scope="module")
def stream():
    return make_stream(20_000, article_length=200, articles_per_day=50, random_state=0)


@pytest.fixture(scope="module")
def nouns(stream):
    return NounExtractor(compounds=False).transform(stream.text[:3000])


def test_it_has_the_columns_of_the_sample_and_distinct_articles(stream):
    assert list(stream) == list(load_sample())
    assert stream.id.is_unique and stream.text.is_unique
    assert stream.date.dtype == "datetime64[us]"
    assert stream.date.is_monotonic_increasing
    assert stream.text.str.fullmatch(r"(?:[^\nA-Za-z]+。\n)+[^\nA-Za-z]+。").all()
    assert stream.story.unique().tolist() == list(range(stream.story.nunique()))


def test_the_seed_decides_the_stream():
    first = make_stream(50, random_state=1)
    pd.testing.assert_frame_equal(make_stream(50, random_state=1), first)
    assert set(first.text).isdisjoint(make_stream(50, random_state=2).text)
    assert len(make_stream(5, random_state=np.random.RandomState(0))) == 5


@pytest.mark.parametrize("batch_size", [7, 1000, 1100, 5000])
def test_batches_are_slices_of_the_whole(batch_size):
    batches = list(iter_stream(2100, batch_size, article_length=100, random_state=0))
    assert all(len(batch) == batch_size for batch in batches[:-1])
    whole = make_stream(2100, article_length=100, random_state=0)
    pd.testing.assert_frame_equal(pd.concat(batches), whole)


@pytest.mark.parametrize("n", [1, 2, 3, 19, 1000, 1001])
def test_any_size(n):
    assert len(make_stream(n, random_state=n)) == n


@pytest.mark.parametrize("length", [150, 600, 3000])
def test_length_and_rate_are_as_asked(length):
    articles = make_stream(1000, article_length=length, articles_per_day=10, random_state=0)
    assert articles.text.str.len().mean() == pytest.approx(length, rel=0.08)
    assert (articles.date.max() - articles.date.min()).days == pytest.approx(100, rel=0.1)


def test_story_sizes_are_heavy_tailed_and_some_follow_ups_are_late(stream):
    sizes = stream.story.value_counts()
    assert sizes.median() <= 2 and sizes.max() > 200
    gaps = stream.groupby("story").date.diff().dt.days.dropna()
    assert gaps.median() <= 2 and (gaps > 60).sum() > 20


def test_a_story_keeps_its_kind_and_never_returns_to_a_phase(stream):
    stories = stream.groupby("story")
    assert (stories.kind.nunique() == 1).all()
    n_changes = (stream.phase != stories.phase.shift()).groupby(stream.story).sum()
    assert n_changes.equals(stories.phase.nunique())
    assert n_changes.max() == 4


def test_nouns_are_zipf_like_and_the_vocabulary_keeps_growing(nouns):
    counts = np.sort(list(Counter(word for words in nouns for word in words).values()))[::-1]
    slope = np.log(counts[2000] / counts[20]) / np.log(100)
    assert -1.3 < slope < -0.7
    seen = {word for words in nouns[:2500] for word in words}
    assert len(seen) > 5000
    assert len({word for words in nouns[2500:] for word in words} - seen) > 300


def test_articles_of_one_story_share_more_nouns_than_others(stream, nouns):
    previous = stream[: len(nouns)].reset_index().groupby("story")["index"].shift().dropna()
    within = np.mean([len({*nouns[i]} & {*nouns[int(j)]}) for i, j in previous.items()])
    across = np.mean([len({*nouns[i]} & {*nouns[i - 1]}) for i in previous.index])
    assert within > across + 3


@pytest.mark.parametrize(
    "options",
    [{"n_articles": 0}, {"batch_size": 1.5}, {"article_length": 10}, {"articles_per_day": 0}],
)
def test_bad_parameters_are_refused_at_the_call(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        iter_stream(**options)
