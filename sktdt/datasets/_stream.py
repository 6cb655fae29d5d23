"""Seeded streams of generated news, of any size."""

from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from .._validation import check_number
from ._sample import COLUMNS
from ._writer import Writer

_START = np.datetime64("2024-01-01", "s")
_LARGEST_STORY = 2000
# Text is written in blocks of a fixed size, so that the batch size cannot change it.
_BLOCK = 1000

_writer = cache(Writer)


def make_stream(
    n_articles: int = 1000,
    *,
    article_length: int = 600,
    articles_per_day: float = 200,
    random_state: int | np.random.Generator | np.random.RandomState | None = None,
) -> pd.DataFrame:
    """Generate a stream of meaningless Japanese articles with the statistics of news.

    The sentences are grammatical, common nouns follow Zipf's law, each story has names and nouns
    of its own, and new names keep appearing. Most stories are short, a few are very long, and
    some follow-ups come months late. Use it to measure time and memory, not accuracy.

    Parameters
    ----------
    n_articles : int, default=1000
        The number of articles.
    article_length : int, default=600
        The mean length of a text in characters, from 100 to 20,000.
    articles_per_day : float, default=200
        The mean rate of the stream, which starts on 1 January 2024.
    random_state : int, Generator, RandomState or None, default=None
        The same number gives the same stream.

    Returns
    -------
    articles : pandas.DataFrame
        One row per article, in date order, with the columns of :func:`load_sample`. Stories are
        numbered from 0 in order of appearance.

    See Also
    --------
    iter_stream : The same rows, a batch at a time.

    Examples
    --------
    >>> from sktdt.datasets import make_stream
    >>> articles = make_stream(500, random_state=0)
    >>> articles.shape
    (500, 7)
    >>> articles.date.is_monotonic_increasing
    True
    """
    return next(
        iter_stream(
            n_articles,
            n_articles,
            article_length=article_length,
            articles_per_day=articles_per_day,
            random_state=random_state,
        )
    )


def iter_stream(
    n_articles: int = 1000,
    batch_size: int = 10_000,
    *,
    article_length: int = 600,
    articles_per_day: float = 200,
    random_state: int | np.random.Generator | np.random.RandomState | None = None,
) -> Iterator[pd.DataFrame]:
    """Generate the rows of :func:`make_stream` in batches, holding one batch of text at a time.

    Parameters
    ----------
    n_articles : int, default=1000
        The number of articles in all.
    batch_size : int, default=10_000
        The number of articles in each batch but the last. It does not change the articles.
    article_length, articles_per_day, random_state
        As in :func:`make_stream`.

    Returns
    -------
    batches : iterator of pandas.DataFrame
        Consecutive slices of the stream, each indexed by position in the whole.

    Examples
    --------
    >>> from sktdt.datasets import iter_stream
    >>> [len(batch) for batch in iter_stream(250, 100, random_state=0)]
    [100, 100, 50]
    """
    check_number("n_articles", n_articles, 1, whole=True)
    check_number("batch_size", batch_size, 1, whole=True)
    check_number("article_length", article_length, 100, 20_000, whole=True)
    check_number("articles_per_day", articles_per_day, 0.01, 1e9)
    rng = np.random.default_rng(random_state)
    return _batches(_blocks(n_articles, article_length, articles_per_day, rng), batch_size)


def _schedule(n: int, per_day: float, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """Each article's story, and how far through that story it comes, from 0 to below 1."""
    sizes = np.minimum(rng.zipf(2.0, 2 * n), np.clip(n // 10, 3, _LARGEST_STORY))
    # Twice as many articles as needed, so that stories are still running when the stream ends.
    sizes = sizes[: np.searchsorted(np.cumsum(sizes), 2 * n) + 1]
    story = np.repeat(np.arange(len(sizes)), sizes)
    rank = np.arange(len(story)) - (np.cumsum(sizes) - sizes)[story]
    days_late = rng.lognormal(0, 1.8, len(story)) * np.sqrt(sizes[story] / 2) * (rank > 0)
    days_late = days_late[np.lexsort((days_late, story))]
    # A short stream is a sped-up one, or it would end before any follow-up.
    position = rng.uniform(0, len(story), len(sizes))[story] + days_late * min(per_day, n / 30)
    order = np.argsort(position, kind="stable")[:n]
    return pd.factorize(story[order])[0], (rank / sizes[story])[order]


def _blocks(n: int, length: int, per_day: float, rng: np.random.Generator) -> Iterator[pa.Table]:
    writer = _writer()
    stories, progress = _schedule(n, per_day, rng)
    dates = _START + np.cumsum(rng.exponential(86_400 / per_day, n)).astype("timedelta64[s]")
    cast = writer.cast(stories.max() + 1, rng)
    story_kinds = rng.integers(len(writer.kinds), size=len(cast))
    kind_names, phase_names = np.array(writer.kinds), np.array(writer.phases)
    for start in range(0, n, _BLOCK):
        rows = slice(start, start + _BLOCK)
        story, date = stories[rows], dates[rows].astype("datetime64[us]")
        kind = story_kinds[story]
        phase = (progress[rows] * phase_names.shape[1]).astype(int)
        day = (date - date.astype("datetime64[M]")).astype("timedelta64[D]").astype(int) + 1
        titles, texts = writer.write(cast[story], kind, phase, day, length, rng)
        ids = [f"g{row + 1}" for row in range(start, start + len(story))]
        columns = [ids, date, titles, texts, story, kind_names[kind], phase_names[kind, phase]]
        yield pa.table(columns, names=COLUMNS)


def _batches(blocks: Iterator[pa.Table], size: int) -> Iterator[pd.DataFrame]:
    """Recut `blocks` into frames of `size` rows."""
    waiting: list[pa.Table] = []
    n_waiting = start = 0
    for block in blocks:
        waiting.append(block)
        n_waiting += len(block)
        while n_waiting >= size:
            table = pa.concat_tables(waiting)
            yield _frame(table[:size], start)
            waiting, n_waiting, start = [table[size:]], n_waiting - size, start + size
    if n_waiting:
        yield _frame(pa.concat_tables(waiting), start)


def _frame(table: pa.Table, start: int) -> pd.DataFrame:
    return table.to_pandas().set_axis(pd.RangeIndex(start, start + len(table)))
