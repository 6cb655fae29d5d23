"""Readers of the public repositories that hold the streams' articles, each at a fixed commit."""

import csv
import datetime
import gzip
import io
import json
import pickle
import re
import subprocess
import tarfile
from collections.abc import Callable, Iterator
from email.utils import parsedate_to_datetime
from functools import partial
from itertools import chain
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

import pandas as pd

# An id, a date, a title and a text. Of two with one id, the first is kept.
Article = tuple[str, str | None, str, str]


class Source(NamedTuple):
    repository: str
    read: Callable[[Path], Iterator[Article]]


def _git(clone: Path, *arguments: str) -> bytes:
    return subprocess.check_output(["git", "-C", str(clone), *arguments])


def _files(clone: Path, tree: str, pattern: str) -> Iterator[tuple[re.Match[str], bytes]]:
    """The files of a tree whose paths match."""
    with tarfile.open(fileobj=io.BytesIO(_git(clone, "archive", tree))) as archive:
        for member in archive:
            if member.isfile() and (match := re.fullmatch(pattern, member.name)):
                yield match, archive.extractfile(member).read()


def _wikinews(clone: Path) -> Iterator[Article]:
    """The dump has spaces between its words, and no dates: the label file gives those."""
    path = "cfdf15830a6bd3f734cd4bdac3b7692e23825988:raw/cleaned-data.tsv.gz"
    table = pd.read_csv(io.BytesIO(gzip.decompress(_git(clone, "show", path))), sep="\t")
    table = table.fillna("").replace("[ \u200e\u200f]", "", regex=True)
    for row in table.itertuples():
        yield str(row.Index), None, row.headline, row.article


def _livedoor(clone: Path) -> Iterator[Article]:
    tree = "2bd5f73aa53b7ff81e1e08429eb91d080a09f3cd:experiments/text"
    for match, content in _files(clone, tree, r".*/([a-z-]+-\d+)\.txt"):
        _, date, title, text = content.decode().split("\n", 3)
        yield match[1], date, title, text


def _nhk_articles(clone: Path) -> Iterator[Article]:
    """A workbook that later commits replaced, so it is named by its own hash."""
    book = _git(clone, "cat-file", "blob", "788efa44474ddd2b6b379e255e18a0f2577cb71f")
    sheet = pd.read_excel(io.BytesIO(book), header=None, dtype=str, engine="calamine")
    # Where an article was saved twice, the later row was labelled.
    for cells in sheet[[0, 6, 1, 2]].dropna(subset=[2, 6])[::-1].fillna("").to_numpy():
        yield tuple(cell.strip() for cell in cells)


def _nhk_polls(clone: Path, period: tuple[str, ...] = (), step: int = 1) -> Iterator[list[Article]]:
    """The feed was committed many times a day. An id here is an address."""
    last = "6bffdd5e683fc58625f8dcfa33c19fd96cf532ea"
    commits = _git(clone, "rev-list", "--reverse", *period, last, "--", "news.json").split()
    for commit in commits[::step]:
        shown = subprocess.run(
            ["git", "-C", str(clone), "show", f"{commit.decode()}:news.json"], capture_output=True
        )
        try:
            feeds = json.loads(shown.stdout)
        except ValueError:
            continue
        # The first commits hold another layout.
        if all(isinstance(feed, dict) and "cat" in feed for feed in feeds):
            yield [
                (
                    item["link"],
                    parsedate_to_datetime(item["published"]).isoformat(),
                    item["title"].strip(),
                    item["summary"].strip(),
                )
                for feed in feeds
                for item in feed.get("newsList") or feed.get("news") or ()
            ]


def _nhk_leads(clone: Path) -> Iterator[Article]:
    """An article is read as it first appeared."""
    for link, date, title, lead in chain.from_iterable(_nhk_polls(clone)):
        if lead and (key := re.search(r"/(k\d+)\.html", link)):
            yield key[1], date, title, lead


def _table(content: bytes) -> list[dict[str, str]]:
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def _ranked(rows: list[dict[str, str]], year: int) -> Iterator[Article]:
    """The headline is the whole text, and dates have no year."""
    for row in rows:
        key = re.search("articles/([0-9a-f]{12})", row["link"])
        time = re.findall(r"\d+", row["date_original"])
        if key and len(time) == 4:
            date = datetime.datetime(year, *map(int, time)).isoformat() + "+09:00"
            yield key[1], date, "", row["title"]


def _rankings(clone: Path) -> Iterator[Article]:
    """Hourly rankings of Yahoo! News: whole days, then five months of sport and entertainment."""
    for year, commit, days in (
        (2025, "03d60a6c6bbbbb706f7f0cb89497f58c70b8b7a7", ""),
        (2025, "5d231d19f1f30876549933bf8c20e1e7745dc374", "2025_061"),
        (2026, "ec2d8ce9c739c78fd641814291240d33ea26b9c0", ""),
    ):
        for _, content in _files(clone, commit, rf"{days}.*\.csv"):
            yield from _ranked(_table(content), year)
    last = "83dd99d831dd6551699dff4a13515e2ea2f790f2"
    log = _git(clone, "log", "--raw", "--no-abbrev", "--no-renames", "--diff-filter=A", last)
    name = r"(2024_(?:08|09|1\d)\d\d)_((?:1[2-9]|2\d)\d\d)_rank_(sports|entertainment)\.csv"
    added = re.findall(rf"(\w{{40}}) A\t.*{name}", log.decode())
    first_after_noon = {}
    for blob, day, _, genre in sorted(added, key=lambda file: file[1:]):
        first_after_noon.setdefault((day, genre), blob)
    for blob in first_after_noon.values():
        yield from _ranked(_table(_git(clone, "cat-file", "blob", blob))[:5], 2024)


def _ranking_polls(clone: Path) -> Iterator[list[Article]]:
    """All the rankings of each hour."""
    polls: dict[str, list[Article]] = {}
    for year, commit in (
        (2025, "03d60a6c6bbbbb706f7f0cb89497f58c70b8b7a7"),
        (2026, "ec2d8ce9c739c78fd641814291240d33ea26b9c0"),
    ):
        for match, content in _files(clone, commit, r".*/(\d+_\d+_\d+)_rank.*\.csv"):
            ranked = _ranked(_table(content), year)
            polls.setdefault(match[1], []).extend(
                (id_, at, line, "") for id_, at, _, line in ranked
            )
    return (polls[hour] for hour in sorted(polls))


def _yahoo_feed(clone: Path) -> Iterator[Article]:
    """Titles and clipped leads of many outlets, polled daily. The file is newest first."""
    path = "67fd1dc679b24dd5b790bb341170e41a39ec5170:rss-articles.json"
    for item in reversed(json.loads(_git(clone, "show", path))):
        if item["src"] == "Yahoo":
            yield item["id"], item["date"], item["title"], item["desc"]


def _sankei(clone: Path) -> Iterator[Article]:
    """Headlines, collected three times a day and dated as they were first seen."""
    tree = "d87d67e7282c6eca9588d72c04b78462ed179221:data"
    for _, content in _files(clone, tree, r"2026/\d\d/[\d-]+\.csv"):
        for row in _table(content):
            if key := re.search(r"www\.sankei\.com/article/(\d{8}-\w{8})", row["url"]):
                yield key[1], row["collected_at"][:19] + "+09:00", "", row["headline"]


class _Record(SimpleNamespace):
    pass


class _RecordReader(pickle.Unpickler):
    """Builds plain records and dates, and calls nothing that a file names."""

    def find_class(self, module: str, name: str) -> type:
        return {("classes", "NewsItem"): _Record, ("datetime", "date"): datetime.date}[module, name]


def _shootings(clone: Path) -> Iterator[Article]:
    """Reports filed by incident in early 2017, less stubs and those filed under several."""
    tree = "1306bad62fb2750583548a1f5880abe086b3f1c4:EventRegistries/GunViolenceArchive"
    rows = []
    for match, content in _files(clone, f"{tree}/the_violent_corpus", r"(\d+)/(.+)\.json"):
        if int(match[1]) >= 740_000:
            item = _RecordReader(io.BytesIO(content)).load()
            rows.append(
                (item.dct.isoformat(), match[2], item.title, match[1], item.content.strip())
            )
    table = pd.DataFrame(sorted(rows), columns=["date", "file", "title", "incident", "text"])
    single = table.groupby("text")["incident"].transform("nunique") == 1
    table = table[single & (table["text"].str.len() >= 300)].drop_duplicates("text")
    for row in table.itertuples():
        yield f"{row.incident}/{row.file}", row.date, row.title, row.text


SOURCES = {
    "wikinews": Source("tm4roon/jawikinews-headline-dataset", _wikinews),
    "livedoor": Source("jkatsuta/18_4q_doc2vec", _livedoor),
    "nhk-articles": Source("nozomiyamada/thainews", _nhk_articles),
    "nhk-leads": Source("NorthOchiai/QOANews", _nhk_leads),
    "yahoo": Source("skbnw/y_rank", _rankings),
    "yahoo-feed": Source("hayagongon/news-daily", _yahoo_feed),
    "sankei": Source("groundcobra009/japan-news-frontpage-index", _sankei),
    "shootings": Source("cltl/LongTailQATask", _shootings),
}
# Feeds as they stood from hour to hour, with the revisions that the streams leave out.
POLLS = {
    "NHK leads": (
        SOURCES["nhk-leads"].repository,
        partial(_nhk_polls, period=("--since=2025-04-20T00:00Z",), step=6),
    ),
    "Yahoo! headlines": (SOURCES["yahoo"].repository, _ranking_polls),
}
