import os
import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from sktdt.datasets import load_sample
from sktdt.report import detection_report

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None and not os.environ.get("CI"):
        pytest.skip("there is no chromium on PATH")
    assert CHROMIUM, "CI must install chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def show(browser, tmp_path):
    """Open a report as page.html; it must raise no error and ask for nothing but itself."""
    path, problems = tmp_path / "page.html", []

    def open_report(report, address="", width=1280, locale="en-US", **options):
        report.save(path, **options)
        page = browser.new_page(
            offline=True,
            timezone_id="America/Los_Angeles",
            locale=locale,
            viewport={"width": width, "height": 800},
        )
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: problems.append(message.text))
        page.on("request", lambda r: r.url.startswith(path.as_uri()) or problems.append(r.url))
        page.goto(path.as_uri() + address)
        return page

    yield open_report
    for context in browser.contexts:
        context.close()
    assert not problems


@pytest.fixture(scope="module")
def sample():
    return load_sample()


@pytest.fixture(scope="module")
def report(sample):
    return detection_report(sample, sample.story)


@pytest.fixture
def news():
    """Three stories over three months; story 40 has a doubtful article."""
    rows = [
        (40, "2024-04-30 23:30", "駅前で火事", "駅前の倉庫が燃えた。", 0.2, []),
        (40, "2024-05-01 00:00", "火事は鎮火", "倉庫の火は消えた。", 0.9, ["倉庫", "火事"]),
        (40, "2024-05-31 23:59", "花火大会", "河原で花火が上がる。", 0.499, ["火"]),
        (40, "2024-06-01 00:00", "放火で逮捕", "警察が男を逮捕した。", None, []),
        (7, "2024-05-10 09:00", "台風が接近", "台風が沖を進む。", 1, []),
        (7, "2024-05-12 09:00", "台風が上陸", "台風で倉庫が壊れた。", 0.8, ["台風"]),
        (12, "2024-06-20 12:00", "耐震強度偽装が発覚", "市が調べている。", 1, []),
    ]
    table = pd.DataFrame(rows, columns=["story", "date", "title", "text", "probability", "words"])
    return table.assign(id=[str(100 + row) for row in table.index])


@pytest.fixture
def timeline_of():
    """Rows of `news` as the timeline of one tracked story, whose seed is the first."""

    def timeline(rows, name):
        is_seed = rows.index == rows.index[0]
        probability = rows.probability.fillna(0.7).mask(is_seed, 1)
        return rows.assign(
            story=name,
            article=rows.index,
            date=pd.to_datetime(rows.date),
            headline=rows.title,
            probability=probability,
            score=probability.mask(is_seed),
            phase=0,
            phase_name="",
            found_by=["seed" if seed else "tracking" for seed in is_seed],
        )

    return timeline
