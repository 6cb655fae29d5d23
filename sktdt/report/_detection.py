"""The report of detected stories."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._charts import DOUBTFUL_BELOW
from .._validation import as_samples, check_number, check_option, is_missing
from ..metrics import encode_clusters, encode_stories
from ..phases import PhaseSegmenter, TaggerPart, divide_story
from ..text import Articles, NounExtractor, as_articles
from ._report import LANGUAGES, Report
from ._tables import article_ids, plain, story_key

_FEWEST_FOR_PHASES = 4


def detection_report(
    articles: Any,
    labels: Any,
    *,
    stories: pd.DataFrame | None = None,
    stages: ArrayLike | None = None,
    probabilities: ArrayLike | None = None,
    words: Any = None,
    related: pd.DataFrame | None = None,
    aliases: Mapping[Any, Any] | None = None,
    title: str | None = None,
    language: str | None = None,
    n_jobs: int | None = None,
) -> Report:
    """Gather detected stories, with their keywords, stages and articles, for one web page.

    Parameters
    ----------
    articles : list of str, or frame with `text` and optionally `title`, `date` and `id`
        The articles, in any order. A `new_story` column says which began their stories. Without
        it, each story that is here in full began with its earliest article.
    labels : array-like of shape (n_articles,)
        Each article's story: a number or a name. None and -1 mean a story of its own.
    stories : pandas.DataFrame, optional
        The detector's ``stories()``, for keywords, kinds, next stages and typical headlines. It may
        also cover earlier articles. Without it a story has its first headline and no keywords.
        A `name` column gives the names to show, with None for a story that has none.
    stages : array-like of shape (n_articles,), optional
        Each article's stage or None, such as the detector's ``stages()``. By default the
        pretrained :class:`~sktdt.StageTagger` reads the articles.
    probabilities : array-like of shape (n_articles,), optional
        The detector's ``probability_``; None and NaN mean unknown. An article that joined its
        story with less than 0.5 is marked as doubtful.
    words : list of lists of str, optional
        The words that decided each article, such as the ``words`` of the detector's ``explain()``.
    related : pandas.DataFrame, optional
        The detector's ``related()``: `story_id`, `related_id` and `probability`. Each pair of
        stories that are both here link to each other.
    aliases : mapping, optional
        From a merged story's old id to its present one, so that old links still lead to it.
    title : str, default="Stories"
        The page's heading.
    language : {"en", "ja"}, optional
        The language that the page opens in; by default the browser's. The page has a switch.
    n_jobs : int, optional
        The number of processes that tag the text to find phases.

    Returns
    -------
    report : Report
        Call its ``save(path)``. Stories are divided by stage. Those with no stages, and four or
        more articles, are divided by :class:`~sktdt.PhaseSegmenter`.

    Examples
    --------
    >>> from sktdt import StoryDetector
    >>> from sktdt.datasets import load_sample
    >>> from sktdt.report import detection_report
    >>> articles = load_sample()
    >>> detector = StoryDetector().fit(articles)
    >>> detection_report(articles, detector.labels_, stories=detector.stories())
    <Report 'Stories': ... stories, 150 articles>
    """
    check_option("language", language, LANGUAGES)
    checked = as_articles(articles)
    codes, names = _story_codes(labels, len(checked))
    order = checked.order()
    order = order[np.argsort(codes[order], kind="stable")]
    checked = checked.take(order)
    sizes = np.bincount(codes, minlength=len(names))
    starts = sizes.cumsum() - sizes
    headlines = checked.headlines()
    if stages is None:
        tagger = TaggerPart(None)
        found = tagger.read(tagger.evidence(checked), codes[order]).stages
    else:
        found = np.array(_one_each(stages, "stages", order), object)
    phases, phase_names = np.zeros(len(checked), int), []
    for start, size in zip(starts.tolist(), sizes.tolist(), strict=True):
        story = slice(start, start + size)
        phases[story], named = divide_story(
            found[story], partial(_phases_by_words, checked, story, n_jobs)
        )
        phase_names.append(named)

    rows = pd.DataFrame(
        {
            "position": order,
            "headline": plain(headlines),
            "text": plain(checked.texts),
            "phase": phases,
            "stage": plain(found),
        }
    )
    if checked.dates is not None:
        rows["date"] = checked.dates
    if (ids := article_ids(articles)) is not None:
        rows["id"] = plain([ids[row] for row in order])

    known = {} if stories is None else _by_story(stories)
    facts: list[tuple[str, list[str], int]] = [
        known.get(name, (headlines[start], [], size))
        for name, start, size in zip(names, starts, sizes, strict=True)
    ]
    table = pd.DataFrame(
        {
            "name": plain([story_key(name) for name in names]),
            "headline": plain([headline for headline, _, _ in facts]),
            "keywords": plain([list(keywords) for _, keywords, _ in facts]),
            "phases": plain(phase_names),
            "size": sizes,
            "elsewhere": np.maximum([total for _, _, total in facts] - sizes, 0),
        }
    )
    for source, column in (("kind", "kind"), ("next_stage", "next_stage"), ("name", "given_name")):
        if stories is not None and source in stories:
            pairs = zip(stories["story_id"], stories[source], strict=True)
            of_story = {story: str(value) for story, value in pairs if not is_missing(value)}
            table[column] = plain([of_story.get(name) for name in names])

    if "new_story" in getattr(articles, "columns", ()):
        rows["new_story"] = _flags(_one_each(articles["new_story"], "new_story values", order))
    else:
        rows["new_story"] = rows.index.isin(starts[table["elsewhere"] == 0])
    if probabilities is not None:
        rows["probability"] = _probabilities(probabilities, order)
        rows["probability"] = rows["probability"].mask(rows["new_story"])
        rows["doubtful"] = rows["probability"] < DOUBTFUL_BELOW
    if words is not None:
        rows["words"] = plain([_word_list(each) for each in _one_each(words, "word lists", order)])
    return Report(
        "Stories" if title is None else title,
        table,
        rows,
        related=None if related is None else _related_here(related, table["name"]),
        aliases=_followed(aliases or {}),
        language=language,
    )


def _one_each(values: Any, what: str, order: np.ndarray) -> list[Any]:
    """One value for each article, put in the page's order."""
    given = as_samples(values, what)
    if len(given) != len(order):
        raise ValueError(f"There are {len(order)} articles but {len(given)} {what}.")
    return [given[row] for row in order.tolist()]


def _flags(values: list[Any]) -> np.ndarray:
    # An output that was read back from CSV has them as text.
    return np.array([str(value).lower() in ("true", "1", "1.0") for value in values], bool)


def _probabilities(values: Any, order: np.ndarray) -> np.ndarray:
    given = _one_each(values, "probabilities", order)
    for row, value in zip(order.tolist(), given, strict=True):
        if not is_missing(value):
            check_number(f"Row {row}: the probability", value, 0, 1)
    return np.array([np.nan if is_missing(value) else value for value in given], float)


def _word_list(words: Any) -> list[str]:
    return [] if is_missing(words) else list(map(str, as_samples(words, "words for each article")))


def _related_here(related: pd.DataFrame, keys: pd.Series) -> pd.DataFrame:
    """The pairs of stories that are both on the page, each way round, closest first."""
    columns = ["story_id", "related_id", "probability"]
    if not set(columns) <= set(getattr(related, "columns", ())):
        raise ValueError(f"related must be a detector's related(), a frame with {columns}.")
    here = set(keys) - {""}
    ones, others, closeness = (as_samples(related[column], column) for column in columns)
    pairs = [
        (*pair, probability)
        for one, other, probability in zip(
            map(story_key, ones), map(story_key, others), closeness, strict=True
        )
        if one != other and one in here and other in here
        for pair in ((one, other), (other, one))
    ]
    table = pd.DataFrame(pairs, columns=["name", "related", "probability"], dtype=object)
    table = table.astype({"probability": float})
    table = table.sort_values("probability", ascending=False, kind="stable")
    return table.drop_duplicates(["name", "related"], ignore_index=True)


def _followed(aliases: Mapping[Any, Any]) -> dict[str, str]:
    """Each old id with the last id that it leads to, as a story may be merged again."""
    leads_to = {story_key(old): story_key(new) for old, new in aliases.items()}
    for old, new in leads_to.items():
        passed = {old}
        while new in leads_to and new not in passed:
            passed.add(new)
            new = leads_to[new]
        leads_to[old] = new
    return leads_to


def _story_codes(labels: Any, n_articles: int) -> tuple[np.ndarray, list[Any]]:
    """Each article's story as a number from 0, and each story's label; None if it had none."""
    codes, names = encode_clusters(labels), encode_stories(labels)[1].tolist()
    if len(codes) != n_articles:
        raise ValueError(
            f"There are {n_articles} articles but {len(codes)} labels. After partial_fit, labels_ "
            "covers every batch: pass all the articles, or the last labels only."
        )
    return codes, names + [None] * (codes >= len(names)).sum()


def _by_story(stories: pd.DataFrame) -> dict[Any, tuple[str, list[str], int]]:
    columns = ["story_id", "headline", "keywords", "size"]
    if not set(columns) <= set(getattr(stories, "columns", ())):
        raise ValueError(f"stories must be a detector's stories(), a frame with {columns}.")
    return {row[0]: row[1:] for row in stories[columns].itertuples(index=False, name=None)}


def _phases_by_words(
    articles: Articles, story: slice, n_jobs: int | None
) -> tuple[np.ndarray, list[str]]:
    """One story's phases and their names, from the words that a tracker would read."""
    rows = range(story.start, story.stop)
    if len(rows) >= _FEWEST_FOR_PHASES:
        extractor = NounExtractor(repeat_names=True, n_jobs=n_jobs)
        if any(steps := extractor.transform(articles.take(rows).documents())):
            segmenter = PhaseSegmenter().fit([steps])
            return segmenter.labels_[0], segmenter.phase_names_
    return np.zeros(len(rows), int), []
