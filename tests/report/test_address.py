"""The address holds the view: links, Back and reload restore it."""

from urllib.parse import parse_qsl, urlsplit

import pandas as pd
import pytest
from playwright.sync_api import expect

from sktdt.report import detection_report, tracking_report


def address(page):
    return dict(parse_qsl(urlsplit(page.evaluate("location.href")).fragment))


def on_screen(page):
    return (
        page.locator("#story h2").all_inner_texts(),
        page.locator(".headline").all_inner_texts(),
        [page.input_value(control) for control in ("#search", "#month", "#from", "#to")],
        page.locator("#sorts [aria-pressed=true]").get_attribute("aria-label"),
        page.is_checked("#hide-lone"),
        address(page),
    )


def test_back_forward_and_reload_restore_each_view(show, news):
    page = show(detection_report(news, news.story))
    assert address(page) == {"story": "40"}
    views = [on_screen(page)]
    for act in (
        lambda: page.locator(".entry", has_text="台風").click(),
        lambda: page.locator("#search").press_sequentially("倉庫"),
        lambda: page.select_option("#month", "2024-05"),
        lambda: page.get_by_role("button", name="Latest").click(),
        lambda: page.get_by_role("button", name="Latest").click(),
        lambda: page.check("#hide-lone"),
    ):
        act()
        views.append(on_screen(page))
    assert address(page) == {
        "story": "7",
        "q": "倉庫",
        "from": "2024-05-01",
        "to": "2024-05-31",
        "sort": "last",
        "order": "asc",
        "singles": "hide",
    }
    page.reload()
    for view in views[:0:-1]:
        assert on_screen(page) == view
        page.go_back()
    assert on_screen(page) == views[0]
    page.go_forward()
    assert on_screen(page) == views[1]


def test_a_link_still_leads_to_its_story_on_the_next_days_page(show, news):
    page = show(detection_report(news[:6], news.story[:6]))
    page.fill("#search", "倉庫")
    link = page.locator(".entry", has_text="台風").get_attribute("href")
    tomorrow = pd.concat([news[6:], news[4:6], news[:4]])
    page = show(detection_report(tomorrow, tomorrow.story), link)
    expect(page.locator("#story h2")).to_have_text("台風が接近")
    expect(page.locator(".article .headline")).to_have_text(["台風が上陸"])
    page = show(detection_report(news[4:5], [7]), link)
    expect(page.locator(".note")).to_contain_text("None of this story's articles match")
    expect(page.locator(".article .headline")).to_have_text(["台風が接近"])


@pytest.mark.parametrize("width", [1280, 360])
def test_an_unknown_id_says_so_and_a_merged_one_leads_on(show, news, width):
    report = detection_report(news, news.story, aliases={3: 5, 5: 7, 6: 99})
    page = show(report, "#story=0", width)
    expect(page.get_by_role("alert")).to_contain_text("Story #0 is not on this page.")
    assert address(page) == {"story": "0"} and page.locator(".article").count() == 0
    for unknown in ("6", "constructor"):
        page.evaluate("id => location.hash = `story=${id}`", unknown)
        expect(page.get_by_role("alert")).to_contain_text(f"{unknown} is not on this page.")
    page.evaluate("location.hash = 'story=3'")
    expect(page.locator("#story h2")).to_have_text("台風が接近")
    expect(page.locator(".notice")).to_have_text("Story #3 was merged into this one.")
    assert address(page) == {"story": "7"}


def test_a_garbled_address_opens_the_plain_view(show, news):
    garbled = "#sort=toString&order=up&from=2024-13-45&to=%ZZ&lang=constructor&x=1"
    page = show(detection_report(news, news.story), garbled)
    expect(page.locator(".entry")).to_have_count(3)
    assert address(page) == {"story": "40"}


def test_sorting_and_clearing_a_search_keep_the_open_story(show, news):
    page = show(detection_report(news, news.story))
    heading = page.locator("#story h2")
    page.get_by_role("button", name="Latest").click()
    expect(heading).to_have_text("駅前で火事")
    page.fill("#search", "台風")
    assert address(page)["story"] == "7"
    page.fill("#search", "")
    expect(heading).to_have_text("台風が接近")
    page.fill("#search", "該当なし")
    assert "story" not in address(page)
    page.fill("#search", "")
    expect(heading).to_have_text("台風が接近")


def test_a_phone_names_a_story_only_while_it_shows_one(show, news):
    page = show(detection_report(news, news.story), width=360)
    assert address(page) == {}
    page.locator(".entry").nth(1).click()
    assert address(page) == {"story": "7"}
    page.click("#back")
    expect(page.locator(".entry").nth(1)).to_be_focused()
    assert address(page) == {}
    page.set_viewport_size({"width": 1280, "height": 800})
    expect(page.locator("#story h2")).to_have_text("台風が接近")
    assert address(page) == {"story": "7"}


@pytest.mark.parametrize("name", ["火事 & 台風 #1/2?q=%41+", "007", "__proto__"])
def test_any_name_is_a_tracked_storys_id(show, news, timeline_of, name):
    timeline = pd.concat([timeline_of(news[:4], "火事"), timeline_of(news[4:6], name)])
    page = show(tracking_report(timeline, news))
    page.locator(".entry").nth(1).click()
    page.reload()
    expect(page.locator("#story h2")).to_have_text(name)
    assert address(page) == {"story": name}


def test_articles_with_no_story_have_addresses_of_their_own(show, news):
    page = show(detection_report(news[:3].assign(id=["a", "b", "b"]), [None] * 3))
    for row, headline in enumerate(news.title[2::-1]):
        page.locator(".entry").nth(row).click()
        page.reload()
        expect(page.locator("#story h2")).to_have_text(headline)
