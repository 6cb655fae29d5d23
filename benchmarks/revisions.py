"""Which rows are one article, on real feeds that were saved again and again.

An outlet's address says which rows are one article. Each feed is added to an archive, poll by poll,
under several kinds of id.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks._common import print_table
from benchmarks._sources import POLLS
from sktdt.archive import Archive

PROSE = ["date", "title", "text"]


def with_reused_addresses(polls: list[pd.DataFrame]) -> list[pd.DataFrame]:
    """One new article in ten takes the address of one that the poll before had first."""
    random, ids, earlier = np.random.default_rng(0), {}, []
    for poll in polls:
        new = [url for url in poll["url"] if url not in ids]
        free = random.permutation(earlier).tolist()
        earlier = []
        for url in new:
            ids[url] = free.pop() if free and random.random() < 0.1 else url
            earlier += [url] * (ids[url] == url)
    return [poll[PROSE].assign(id=poll["url"].map(ids)) for poll in polls]


def numbered(poll: pd.DataFrame) -> pd.DataFrame:
    return poll.assign(id=range(1, len(poll) + 1))


WAYS = {
    "The address": lambda polls: [poll.rename(columns={"url": "id"}) for poll in polls],
    "Row numbers, beside a `url` column": lambda polls: list(map(numbered, polls)),
    "Row numbers alone": lambda polls: [numbered(poll[PROSE]) for poll in polls],
    "Addresses, a tenth used again": with_reused_addresses,
}


def mistakes(polls: list[pd.DataFrame], exports: list[pd.DataFrame]) -> str:
    """The articles counted twice, and those taken for a version of another."""
    archive = Archive()
    with archive.transaction():
        numbers = [archive.add(export).rows["article"] for export in exports]
    rows = pd.concat(polls).assign(article=np.concatenate(numbers))
    n_doubled = len(rows.drop_duplicates(["url", "article"])) - rows["url"].nunique()
    # The same words at two addresses are one article by the documented rule.
    pairs = rows.drop_duplicates(PROSE).drop_duplicates(["url", "article"])
    return f"{n_doubled:,} / {len(pairs) - pairs['article'].nunique():,}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clones", type=Path, help="the folder of clones, as for benchmarks.streams")
    clones = parser.parse_args().clones
    warnings.filterwarnings("ignore", ".*have no body")
    feeds = {
        name: [
            pd.DataFrame(poll, columns=["url", *PROSE]).drop_duplicates("url")
            for poll in read(clones / repository.replace("/", "+"))
        ]
        for name, (repository, read) in POLLS.items()
    }
    wordings = [pd.concat(polls).drop_duplicates() for polls in feeds.values()]
    rows = [
        ["Polls", *map(len, feeds.values())],
        ["Articles", *(f"{feed['url'].nunique():,}" for feed in wordings)],
        ["Revisions", *(f"{feed['url'].duplicated().sum():,}" for feed in wordings)],
        *([way, *(mistakes(p, export(p)) for p in feeds.values())] for way, export in WAYS.items()),
    ]
    print_table("Counted twice / taken for a revision", ["The id", *feeds], rows)


if __name__ == "__main__":
    main()
