import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sktdt import StoryDetector, StoryTracker
from sktdt.report import detection_report, tracking_report
from sktdt.report._report import _excerpt_length


@pytest.fixture(scope="module")
def timeline(sample):
    seeds = pd.get_dummies(sample.story[:21])[["宝石店強盗", "倉庫連続放火"]]
    return StoryTracker().fit(sample[:21], seeds).track(sample[21:])


def embedded(page, name):
    return json.loads(re.search(f'<script id="{name}"[^>]*>(.*?)</script>', page, re.S)[1])


def test_each_story_has_its_own_articles_in_date_order(sample):
    shuffled = sample.sample(frac=1, random_state=0)
    report = detection_report(shuffled, shuffled.story)
    names = report.stories["name"].repeat(report.stories["size"]).to_numpy()
    for name, rows in report.articles.groupby(names):
        expected = sample[sample.story == name]
        assert rows[["id", "date", "headline", "text"]].to_numpy().tolist() == (
            expected[["id", "date", "title", "text"]].to_numpy().tolist()
        )
    assert shuffled.id.iloc[report.articles.position].tolist() == report.articles.id.tolist()


def test_long_stories_with_no_stages_have_named_phases(sample):
    report = detection_report(sample, sample.story, stages=[None] * len(sample))
    stories = report.stories.set_index("name")
    assert stories.phases["観覧車停止"] == []
    phases = report.articles.phase[stories.index.repeat(stories["size"]) == "宝石店強盗"]
    assert phases.nunique() == len(stories.phases["宝石店強盗"]) > 1


def test_given_stages_follow_their_articles(sample):
    shuffled = sample.sample(frac=1, random_state=0)
    report = detection_report(shuffled, shuffled.story, stages=shuffled.id)
    assert report.articles.stage.tolist() == report.articles.id.tolist()
    with pytest.raises(ValueError, match="150 articles but 1 stages"):
        detection_report(sample, sample.story, stages=["発生"])


def test_a_detector_gives_keywords_and_counts_what_came_earlier(sample):
    detector = StoryDetector().fit(sample)
    report = detection_report(sample[100:], detector.labels_[100:], stories=detector.stories())
    expected = detector.stories().set_index("story_id").loc[report.stories["name"].astype(int)]
    assert report.stories.keywords.tolist() == expected.keywords.tolist()
    assert report.stories.headline.tolist() == expected.headline.tolist()
    assert (report.stories["size"] + report.stories.elsewhere).tolist() == expected["size"].tolist()
    assert report.stories.elsewhere.any()


def test_unlabelled_articles_stand_alone_and_wordless_stories_have_no_phases():
    articles = pl.DataFrame({"text": [""] * 6, "id": ["007", None, "c", "d", "e", "f"]})
    report = detection_report(articles, [None, -1, 5, 5, 5, 5])
    assert report.stories[["name", "size", "phases"]].to_numpy().tolist() == [
        ["5", 4, []],
        ["", 1, []],
        ["", 1, []],
    ]
    assert report.articles.id.tolist()[-2:] == ["007", ""]


def test_tracked_articles_get_their_texts(sample, timeline):
    report = tracking_report(timeline, sample)
    assert report.stories["name"].tolist() == ["宝石店強盗", "倉庫連続放火"]
    assert report.articles.text.tolist() == sample.text[timeline.article].tolist()
    assert all(report.stories.keywords.map(len) > 0)
    scores = embedded(report.to_html(), "data")["articles"]["score"]
    assert [score is None for score in scores] == (timeline.found_by == "seed").tolist()


def test_a_later_run_has_only_some_of_the_texts(sample, timeline):
    late = sample[:99:-1]
    rows = tracking_report(timeline, late, positions=late.index).articles
    expected = sample.text[rows.position].where(lambda text: text.index >= 100, "")
    assert rows.text.tolist() == expected.tolist() and expected.any()


def test_bad_input(sample, timeline):
    with pytest.raises(ValueError, match="150 articles but 2 labels"):
        detection_report(sample, [0, 1])
    with pytest.raises(ValueError, match=r"stories\(\)"):
        detection_report(["火事"], [0], stories=sample)
    with pytest.raises(ValueError, match="timeline must be"):
        tracking_report(sample)
    with pytest.raises(ValueError, match="history followed by the stream"):
        tracking_report(timeline, sample[21:])
    with pytest.raises(ValueError, match="Row 19: the title is"):
        tracking_report(timeline[:3], sample[21:])
    with pytest.raises(ValueError, match="150 articles but 1 positions"):
        tracking_report(timeline, sample, positions=[0])


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 400), max_size=8), st.integers(0, 2000))
def test_texts_are_cut_as_little_as_the_budget_allows(lengths, budget):
    lengths = np.array(lengths, int)
    fitting = [n for n in range(401) if np.minimum(lengths, n).sum() <= budget]
    expected = max([60, *fitting])
    limit = _excerpt_length(lengths, budget)
    assert limit == (expected if (lengths > expected).any() else None)


def test_a_page_says_when_it_holds_excerpts():
    report = detection_report(["あ" * 500, "い" * 50], [0, 1])
    assert 'id="excerpts"' not in report.to_html()
    page = report.to_html(text_budget=250)
    assert embedded(page, "texts") == ["あ" * 200 + "…", "い" * 50]
    assert 'id="excerpts"' in page


def test_only_articles_that_joined_with_less_than_a_half_are_doubtful():
    dates = ["2024-05-02", "2024-05-01", "2024-05-03", "2024-05-04", "2024-05-05"]
    articles = pd.DataFrame({"text": "火事", "date": dates})
    probabilities, words = [0.49, 0.1, 0.5, None, np.nan], [["火事"], [], None, ("駅", "火"), []]

    def doubtful(articles, **options):
        rows = detection_report(articles, [7] * 5, probabilities=probabilities, **options).articles
        return rows.position[rows.doubtful].tolist()

    assert doubtful(articles) == [0]
    assert doubtful(articles.assign(new_story=False)) == [1, 0]
    assert doubtful(articles.assign(new_story=["true"] + ["false"] * 4)) == [1]
    longer = pd.DataFrame({"story_id": 7, "headline": "火事", "keywords": [[]], "size": 9})
    assert doubtful(articles, stories=longer) == [1, 0]
    report = detection_report(articles, [7] * 5, words=words)
    assert report.articles.words.tolist() == [[], ["火事"], [], ["駅", "火"], []]


def test_related_stories_and_old_ids_are_kept_by_story_id():
    related = pd.DataFrame(
        {"story_id": [4, 4, 4, 9], "related_id": [9, 6, 99, 4], "probability": [0.1, 0.4, 0.9, 0.2]}
    )
    labels, aliases = np.array([4, 6, 9, np.nan]), {1: 2, 2: 9, 7: 8, 8: 7}
    report = detection_report(["火事"] * 4, labels, related=related, aliases=aliases)
    assert report.related.to_numpy().tolist() == [
        ["4", "6", 0.4],
        ["6", "4", 0.4],
        ["9", "4", 0.2],
        ["4", "9", 0.2],
    ]
    assert report.aliases["1"] == report.aliases["2"] == "9"


def test_tracked_stories_have_their_own_thresholds_and_share_articles(timeline):
    both = pd.concat([timeline, timeline[:3].assign(story="写し")])
    report = tracking_report(both, threshold={"写し": 0.7, "宝石店強盗": 0.2})
    assert report.stories.threshold.tolist() == [0.2, None, 0.7]
    assert report.related.to_numpy().tolist() == [
        ["宝石店強盗", "写し", 3],
        ["写し", "宝石店強盗", 3],
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"probabilities": [0.5]}, "2 articles but 1 probabilities"),
        ({"probabilities": [0.5, 7]}, "Row 1: the probability"),
        ({"words": ["火事", "駅"]}, "list of words"),
        ({"related": [(0, 1)]}, r"related\(\)"),
        ({"language": "fr"}, "language must be"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(ValueError, match=message):
        detection_report(["火事", "鎮火"], [0, 0], **options)
