"""Using the page without a mouse, and typing Japanese."""

import pytest
from playwright.sync_api import expect

from sktdt.report import detection_report


def tab_to(page, selector):
    for _ in range(60):
        page.keyboard.press("Tab")
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
    pytest.fail(f"Tab never reaches {selector}.")


def test_any_range_of_dates_can_be_typed(show, news):
    page = show(detection_report(news, news.story))
    tab_to(page, "#from")
    page.keyboard.type("05122024")
    expect(page.locator(".entry .size b")).to_have_text(["2", "1", "1"])
    tab_to(page, "#to")
    page.keyboard.type("05312024")
    expect(page.locator("#period")).to_have_text("2024-05-12 – 2024-05-31 ✕")
    expect(page.locator(".entry")).to_have_count(2)
    expect(page.locator(".article .headline")).to_have_text(["花火大会"])
    page.fill("#to", "2024-05-01")
    expect(page.locator("#stories")).to_have_text("The period ends before it starts.")
    tab_to(page, "#period")
    page.keyboard.press("Enter")
    expect(page.locator(".entry")).to_have_count(3)
    expect(page.locator("#from")).to_be_focused()


def test_a_month_is_chosen_with_the_arrow_keys(show, news):
    page = show(detection_report(news, news.story))
    tab_to(page, "#month")
    for headlines in (["駅前で火事"], ["火事は鎮火", "花火大会"], ["放火で逮捕"]):
        page.keyboard.press("ArrowDown")
        expect(page.locator(".article .headline")).to_have_text(headlines)
    expect(page.locator("#to")).to_have_value("2024-06-30")


def test_undated_articles_are_chosen_by_number(show, news):
    page = show(detection_report(news.text, news.story), "#from=2")
    tab_to(page, "#to")
    page.keyboard.type("3\n")
    expect(page.locator(".article")).to_have_count(2)
    expect(page.locator("#month")).to_be_hidden()


@pytest.mark.parametrize("width", [1280, 360])
@pytest.mark.parametrize(("story", "headline"), [(40, "駅前で火事"), (7, "台風が接近")])
def test_enter_moves_the_focus_to_a_story_and_escape_back(show, news, width, story, headline):
    page = show(detection_report(news, news.story), width=width)
    entry = f".entry[data-story='{story}']"
    tab_to(page, entry)
    page.keyboard.press("Enter")
    heading = page.get_by_role("heading", name=headline)
    expect(heading).to_be_focused()
    expect(heading).to_be_in_viewport()
    tab_to(page, "summary")
    page.keyboard.press("Enter")
    expect(page.locator(".article p").first).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator(entry)).to_be_focused()


def test_the_focus_goes_on_from_a_button_that_adds_articles(show):
    page = show(
        detection_report([f"火事{n}。続く。" for n in range(60)], [0] * 60, stages=["発生"] * 60)
    )
    page.locator("#articles .more").press("Enter")
    expect(page.locator(".head").nth(50)).to_be_focused()


@pytest.mark.parametrize("padding", [0, 5000], ids=["small", "large"])
def test_search_waits_for_japanese_input_to_be_confirmed(show, news, padding):
    texts = [*news.text, *["晴れ"] * padding]
    page = show(
        detection_report(texts, [*news.story, *[7] * padding], stages=["発生"] * len(texts))
    )
    page.clock.install()
    page.focus("#search")
    input_method = page.context.new_cdp_session(page)
    page.keyboard.type(" ")
    for text in ("t", "たいふう", "台風"):
        end = len(text)
        input_method.send(
            "Input.imeSetComposition", {"text": text, "selectionStart": end, "selectionEnd": end}
        )
        page.clock.run_for(1000)
        assert page.input_value("#search") == f" {text}"
        assert page.inner_text("#count") == "3 stories"
    input_method.send("Input.insertText", {"text": "台風"})
    expect(page.locator("#count")).to_have_text("1 story")
