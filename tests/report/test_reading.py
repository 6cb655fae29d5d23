"""What the page says of stories and articles, on screen, on the clipboard and on paper."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from sktdt.report import detection_report, tracking_report

ALL_WORDS = """() => [document.title, document.body.innerText,
    ...[...document.querySelectorAll("svg text, svg title, option")].map((at) => at.textContent),
    ...["aria-label", "title", "placeholder"].flatMap((name) =>
        [...document.querySelectorAll(`[${name}]`)].map((node) => node.getAttribute(name))),
].join("\\n")"""


@pytest.fixture
def detected(news):
    stories = pd.DataFrame(
        {
            "story_id": [40, 7],
            "name": [None, "五月の嵐"],
            "headline": ["駅前で火事", "台風が接近"],
            "keywords": [["倉庫"], ["台風"]],
            "size": [4, 9],
            "next_stage": "続報",
        }
    )
    return detection_report(
        news,
        news.story,
        stories=stories,
        probabilities=news.probability,
        words=news.words,
        related=pd.DataFrame({"story_id": [40, 40], "related_id": [7, 99], "probability": 0.3}),
    )


@pytest.fixture
def tracked(news, timeline_of):
    timeline = pd.concat([timeline_of(news[:4], "火事"), timeline_of(news.loc[[4, 5, 1]], "嵐")])
    return tracking_report(timeline, news, threshold={"火事": 0.3, "嵐": 0.6})


def test_copied_text_is_the_articles_own(show):
    text = "初めの文。" * 5 + "男を逮捕した。" + "間の文。" * 60 + "女も逮捕した。\n二つの  空白。"
    articles = pd.DataFrame({"title": ["一報", "続報", "詳報"], "text": text})
    page = show(detection_report(articles, [0] * 3), "#q=逮捕")
    page.locator("summary").nth(1).click()
    assert page.locator(".preview mark").first.bounding_box()["width"] > 20
    page.evaluate("getSelection().selectAllChildren(document.getElementById('articles'))")
    page.keyboard.press("ControlOrMeta+c")
    page.evaluate("document.body.append(document.createElement('textarea'))")
    page.locator("textarea").press("ControlOrMeta+v")
    pasted = page.input_value("textarea")
    assert pasted.count(text) == 1 and "詳報" in pasted
    assert "文" not in pasted.replace(text, "")


@pytest.mark.parametrize("kind", ["detected", "tracked"])
def test_doubtful_articles_are_marked_and_can_be_hidden(show, request, kind):
    page = show(request.getfixturevalue(kind))
    expect(page.locator(".article:has(.badge) .headline")).to_have_text(["花火大会"])
    expect(page.locator(".article.doubtful")).to_contain_text("probability 0.49")
    expect(page.locator(".article").nth(1)).to_contain_text("deciding words: 倉庫, 火事")
    expect(page.locator(".article").first).not_to_contain_text("probability")
    expect(page.locator(".dot.doubtful")).to_have_count(2)
    page.get_by_label("Hide doubtful articles").check()
    page.reload()
    expect(page.locator(".article .headline")).to_have_text(
        ["駅前で火事", "火事は鎮火", "放火で逮捕"]
    )
    expect(page.locator(".dot.doubtful")).to_have_count(0)
    expect(page.locator(".entry .size").first).to_have_text("3")
    page.locator("#doubts button").press("Enter")
    expect(page.locator(".article")).to_have_count(4)
    expect(page.locator("#doubts button")).to_be_focused()


def test_a_story_may_have_only_doubtful_articles_on_the_page(show, news):
    today = news[2:5].assign(new_story=False)
    report = detection_report(today, today.story, probabilities=[0.3, 0.4, 0.9])
    page = show(report, "#story=40&doubtful=hide")
    expect(page.locator("#doubts")).to_contain_text("2 doubtful articles hidden.")
    expect(page.locator(".entry")).to_have_count(1)


def test_the_papers_scores_are_not_called_probabilities(show, news, timeline_of):
    page = show(tracking_report(timeline_of(news[:4], 0), threshold=-8))
    expect(page.locator(".article").nth(2)).to_contain_text("score 0.50")
    expect(page.locator(".doubtful")).to_have_count(0)


@pytest.mark.parametrize("width", [1280, 360])
def test_printing_gives_the_open_story_whole_and_nothing_else(show, width):
    texts = [f"第{n}の本文。" for n in range(70)]
    articles = pd.DataFrame({"title": ["火事"] * 70 + ["台風"], "text": [*texts, "第3の風。"]})
    related = pd.DataFrame({"story_id": [0], "related_id": 1, "probability": 0.3})
    report = detection_report(articles, [0] * 70 + [1], stages=["発生"] * 71, related=related)
    page = show(report, "#story=0&q=第3の", width)
    page.locator("summary").click()
    before = page.inner_text("body")
    page.emulate_media(media="print")
    expect(page.locator(".article p:visible")).to_have_text(texts)
    assert page.inner_text("body").strip() == page.inner_text("#story").strip()
    assert not re.search("台風|Show|All stories", page.inner_text("body"))
    page.emulate_media(media="null")
    expect(page.locator(".article")).to_have_count(1)
    assert page.pdf().count(b"/Type /Page\n") >= 5
    assert page.inner_text("body") == before
    expect(page.locator("summary")).to_be_focused()


def test_a_page_and_its_print_say_when_texts_are_cut(show):
    page = show(detection_report(["あ" * 500, "い" * 50], [0, 0]), text_budget=250)
    expect(page.locator("#excerpts")).to_contain_text("first 200 characters")
    page.emulate_media(media="print")
    expect(page.locator("#story")).to_contain_text("first 200 characters")


def test_given_names_are_shown_searched_and_put_on_the_tab(show, detected):
    page = show(detected)
    expect(page).to_have_title("駅前で火事 | Stories 2024-04-30 – 2024-06-20")
    page.fill("#search", "五月")
    expect(page.locator(".entry .headline, a .label, #story h2")).to_have_text(["五月の嵐"] * 3)
    expect(page).to_have_title(re.compile("^五月の嵐"))
    expect(page).to_have_url(re.compile("#story=7&"))


def test_a_shortened_compound_is_found(show, detected):
    page = show(detected)
    page.fill("#search", "耐震偽装")
    expect(page.locator(".entry mark")).to_have_text(["耐震", "偽装"])
    expect(page.locator("#split")).to_contain_text("耐震 + 偽装")


def test_a_shared_article_counts_once(show, tracked):
    page = show(tracked)
    expect(page.locator("#totals")).to_contain_text("6 articles · 2 stories")
    titles = page.locator(".bin title").all_text_contents()
    assert sum(int(title.split()[-2]) for title in titles) == 6
    expect(page.locator("#related")).to_contain_text("1 shared")
    expect(page.locator(".scores")).to_contain_text("threshold 0.30")
    page.locator(".entry").nth(1).click()
    expect(page.locator(".scores")).to_contain_text("threshold 0.60")


@pytest.mark.parametrize(
    ("kind", "names"), [("detected", ["駅前で火事", "五月の嵐"]), ("tracked", ["火事", "嵐"])]
)
def test_related_stories_link_to_each_other(show, request, kind, names):
    page = show(request.getfixturevalue(kind), "#q=花火")
    for name in names[::-1]:
        page.locator("#related a").press("Enter")
        expect(page.locator("#story h2")).to_have_text(name)
        expect(page.locator("#story h2")).to_be_focused()


@pytest.mark.parametrize("kind", ["detected", "tracked"])
def test_a_japanese_browser_gets_no_english(show, request, kind):
    page = show(request.getfixturevalue(kind), locale="ja-JP")
    expect(page.locator("html")).to_have_attribute("lang", "ja")
    expect(page.locator(".article").first).to_contain_text("2024年4月30日 23:30")
    for address in ("", "q=倉庫&from=2024-05&doubtful=hide", "q=無", "story=1"):
        page.evaluate("address => location.hash = address", address)
        page.reload()
        assert set(re.findall("[A-Za-z]+", page.evaluate(ALL_WORDS))) <= {"English", "ID"}
    assert page.evaluate("Object.keys(JAPANESE)") == page.evaluate("Object.keys(ENGLISH)")


def test_the_language_can_be_set_and_switched(show, news):
    page = show(detection_report(news, news.story, language="ja"), "#story=7")
    expect(page.locator("#totals")).to_have_text("記事7件 · 話題3件 · 2024年4月30日〜6月20日")
    page.get_by_role("button", name="English").click()
    switched = page.evaluate(ALL_WORDS)
    page.reload()
    expect(page).to_have_title("台風が接近 | Stories 2024-04-30 – 2024-06-20")
    assert page.evaluate(ALL_WORDS) == switched
    page = show(detection_report(news, news.story), locale="fr-FR")
    expect(page.locator("#count")).to_have_text("3 stories")


@pytest.mark.parametrize("kind", ["detected", "tracked"])
@pytest.mark.parametrize("wild", ["1970-01-01", "2204-05-03"])
def test_a_wild_date_flattens_no_chart(show, news, timeline_of, kind, wild):
    news.loc[1, "date"] = f"{wild} 00:00"
    timeline = pd.concat([timeline_of(news[:4], "火事"), timeline_of(news[4:], "嵐")])
    page = show(
        detection_report(news, news.story) if kind == "detected" else tracking_report(timeline)
    )
    expect(page.locator("#totals")).to_contain_text("2024-04-30 – 2024-06-20")
    for chart in ("#overview", ".chart"):
        places = page.locator(f"{chart} circle").evaluate_all(
            "dots => dots.map((dot) => parseFloat(dot.getAttribute('cx')))"
        )
        assert max(places) - min(places) > 90
        expect(page.locator(f"{chart} .wild")).to_be_visible()
    expect(page.locator(".article", has_text=wild)).to_contain_text("dated far from the rest")
    page.locator("#wild").get_by_text(wild).click()
    expect(page.locator(".article .headline")).to_have_text(["火事は鎮火"])
