"""Time the stream generator, and writing, opening and searching the report's page.

Needs `chromium` on PATH and playwright.
"""

import argparse
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from playwright.sync_api import Browser, sync_playwright

from sktdt.datasets import iter_stream, make_stream
from sktdt.report import detection_report

from ._common import best_time, print_table

# From the words in the box to the results laid out, without the pause that waits for more typing.
_SEARCH = """words => {
    const start = performance.now();
    go({ q: words }, { refiltered: true });
    document.body.offsetHeight;
    return performance.now() - start;
}"""
_OPEN_STORY = """() => {
    const start = performance.now();
    document.querySelectorAll(".entry")[1].click();
    document.body.offsetHeight;
    return performance.now() - start;
}"""


def page_rows(browser: Browser, path: Path, sizes: list[int]) -> Iterator[tuple[object, ...]]:
    warm_up = make_stream(200, random_state=0)
    detection_report(warm_up, warm_up.story)
    for size in sizes:
        articles = make_stream(size, random_state=0)
        probabilities = np.random.default_rng(0).beta(4, 1, size)
        start = time.perf_counter()
        detection_report(articles, articles.story, probabilities=probabilities).save(path)
        writing = time.perf_counter() - start
        page = browser.new_page()
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector(".entry")
        opening = time.perf_counter() - start
        first, *later = (page.evaluate(_SEARCH, words) for words in ["逮捕", "の", "火山 調査", ""])
        story = page.evaluate(_OPEN_STORY)
        page.close()
        megabytes = f"{path.stat().st_size / 1e6:.1f}"
        yield (
            f"{size:,}",
            writing,
            megabytes,
            opening,
            first / 1000,
            max(later) / 1000,
            story / 1000,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    sizes = parser.parse_args().sizes
    seconds = best_time(lambda: sum(map(len, iter_stream(1_000_000, random_state=0))), 1)
    print_table("Generating a stream", ["Articles", "Seconds"], [("1,000,000", seconds)])
    header = ["Articles", "Write (s)", "MB", "Open (s)", "First search (s)", "Slowest later (s)"]
    header.append("Open a story (s)")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        print_table("The report", header, page_rows(browser, Path(folder, "page.html"), sizes))


if __name__ == "__main__":
    main()
