"""The page in headless Chromium, opened as a file."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from sktdt import StoryDetector, StoryTracker
from sktdt.datasets import make_stream
from sktdt.report import detection_report, tracking_report


def test_it_opens_on_the_largest_story(show, report, sample):
    page = show(report)
    robbery = sample[sample.story == "宝石店強盗"]
    expect(page.locator("#totals")).to_have_text(
        "150 articles · 39 stories · 2024-04-01 – 2024-10-28"
    )
    expect(page.locator(".entry")).to_have_count(39)
    expect(page.locator(".article .headline")).to_have_text(robbery.title.tolist())
    expect(page.locator(".article").first).to_contain_text("2024-05-07 21:10 · id a020")
    expect(page.locator(".article p").first).to_be_hidden()
    page.locator(".article summary").first.click()
    assert page.locator(".article p").first.inner_text() == robbery.text.iloc[0]
    titles = page.locator(".bin title").all_text_contents()
    assert sum(int(title.split()[-2]) for title in titles) == 150


def test_search_folds_width_needs_every_word_and_marks_matches(show, report, sample):
    page = show(report)
    page.fill("#search", "ﾊﾞｰﾙ　押収")
    expect(page.locator("#count")).to_have_text("1 story")
    expected = sample[sample.text.str.contains("バール") & sample.text.str.contains("押収")]
    expect(page.locator(".article .headline")).to_have_text(expected.title.tolist())
    expect(page.locator(".article p mark")).to_have_text(["バール", "押収"])
    page.get_by_text("Show all", exact=True).click()
    expect(page.locator(".article")).to_have_count(11)
    page.fill("#search", "(.*")
    expect(page.locator("#stories")).to_have_text("No story matches.")
    expect(page.locator("#story")).to_be_hidden()


def test_sorting_and_hiding_single_articles(show, report, sample):
    page = show(report)
    stories = sample.groupby("story").agg(
        headline=("title", "first"), start=("date", "min"), latest=("date", "max")
    )
    headlines = page.locator(".entry .headline")
    page.get_by_role("button", name="Start").click()
    expect(headlines).to_have_text(stories.sort_values("start").headline.tolist())
    page.get_by_role("button", name="Latest").click()
    expect(headlines).to_have_text(stories.sort_values("latest").headline.tolist()[::-1])
    page.get_by_role("button", name="Latest").click()
    expect(headlines).to_have_text(stories.sort_values("latest").headline.tolist())
    page.check("#hide-lone")
    expect(headlines).to_have_count(31)


def test_a_bar_narrows_the_list_to_its_days(show, report):
    page = show(report)
    page.locator(".bin").first.click()
    expect(page.locator("#period")).to_contain_text("2024-04-01")
    expect(page.locator(".entry")).to_have_count(1)
    expect(page.locator("#story h2")).to_contain_text("山林火災")
    page.click("#period")
    expect(page.locator(".entry")).to_have_count(39)


def test_keywords_search_and_phases_filter(show, sample):
    detector = StoryDetector().fit(sample)
    report = detection_report(sample, detector.labels_, stories=detector.stories())
    largest = report.stories["size"].argmax()
    phases = report.articles.phase[report.stories.index.repeat(report.stories["size"]) == largest]
    page = show(report)
    expect(page.locator("#keywords button")).to_have_text(report.stories.keywords[largest])
    page.locator("#phases button").nth(1).click()
    expect(page.locator(".article")).to_have_count(int((phases == 1).sum()))
    page.locator("#keywords button").first.click()
    expect(page.locator("#search")).to_have_value(report.stories.keywords[largest][0])
    assert 0 < page.locator(".entry").count() < len(report.stories)


def test_a_phone_shows_the_list_or_one_story_and_never_scrolls_sideways(show, report):
    page = show(report, width=360)
    expect(page.locator("#story")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    headline = page.locator(".entry .headline").nth(3).inner_text()
    page.locator(".entry").nth(3).click()
    expect(page.locator("#story h2")).to_have_text(headline)
    expect(page.locator("#story h2")).to_be_in_viewport()
    expect(page.locator("#index")).to_be_hidden()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.go_back()
    expect(page.locator(".entry").nth(3)).to_be_in_viewport()


@pytest.mark.parametrize(
    "text", ["</script><b class=stray>A&amp;B</b>", "<!--<script>", "{{ 1 + 1 }} `${x}` \\ \"'"]
)
def test_users_text_stays_text(show, text):
    articles = pd.DataFrame({"id": text, "title": text, "text": [f"{text}。"]})
    stories = pd.DataFrame({"story_id": text, "headline": text, "keywords": [[text]], "size": 1})
    page = show(detection_report(articles, [text], stories=stories, title=text))
    page.fill("#search", text)
    expect(page.locator(".article p mark").first).to_be_visible()
    for selector in ("h1", "#story h2", ".entry .headline", "#keywords", "a .label"):
        assert page.locator(selector).text_content() == text
    assert page.locator(".article p").text_content() == f"{text}。"
    assert page.title() == f"{text} | {text}" and page.locator(".stray").count() == 0


@pytest.mark.parametrize(
    "articles",
    [
        [],
        [""],
        ["火事\ud800\0\u2028"] * 2,
        pd.DataFrame({"text": ["火事"] * 5, "date": "2024-01-01"}),
        pd.DataFrame({"text": ["火事"] * 2, "date": ["1923-09-01", "2024-01-01"]}),
        pd.DataFrame({"text": ["火事"] * 2, "date": ["2024-01-01 09:00", "2024-01-01 09:01"]}),
    ],
)
def test_odd_collections_open(show, articles):
    page = show(detection_report(articles, [0] * len(articles)))
    expect(page.locator(".article")).to_have_count(len(articles))
    expect(page.locator("#totals")).to_contain_text(f"{len(articles)} article")


def test_a_tracked_story_shows_scores_seeds_and_the_threshold(show, sample):
    tracker = StoryTracker().fit(sample[:21], sample.story[:21] == "宝石店強盗")
    timeline = tracker.track(sample[21:])
    page = show(tracking_report(timeline, sample, threshold=tracker.threshold_))
    expect(page.locator(".article .headline")).to_have_text(timeline.headline.tolist())
    expect(page.locator(".article").first).to_contain_text("seed")
    expect(page.locator("#index")).to_be_hidden()
    last = f"probability {timeline.probability.iloc[-1]:.2f}"
    expect(page.locator(".article").last).to_contain_text(last)
    expect(page.locator("h3.phase")).to_have_text(timeline.stage.unique().tolist())
    heights = page.locator(".scores .dot").evaluate_all("all => all.map(d => d.cy.baseVal.value)")
    assert max(heights) <= float(page.locator(".threshold").get_attribute("y1"))


def test_a_hundred_thousand_articles_make_a_small_document(show):
    articles = make_stream(100_000, article_length=100, random_state=0)
    labels = np.arange(len(articles))
    labels[:500] = 0
    page = show(detection_report(articles, labels))
    expect(page.locator("#count")).to_have_text("99,501 stories")
    assert page.locator("*").count() < 3000
    page.locator("#stories .more").click()
    expect(page.locator(".entry")).to_have_count(200)
    page.locator("#articles .more").click()
    expect(page.locator(".article")).to_have_count(100)
    page.fill("#search", "g99999")
    expect(page.locator(".entry .headline")).to_have_text([articles.title[99_998]])
