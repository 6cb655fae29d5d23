"""Results laid out for reading in a terminal."""

import math
import unicodedata
from collections.abc import Mapping, Sequence
from os.path import commonprefix
from typing import Any

from ._language import count, pick

Story = Mapping[str, Any]


def largest_stories(stories: Any, top: int) -> str:
    """A few lines for each of the `top` largest rows of a detector's `stories()`."""
    return story_list(stories.nlargest(top, "size").to_dict("records"))


def story_list(stories: Sequence[Story]) -> str:
    """A few lines for each story."""
    lines = [pick(f"{'story':>7} {'articles':>8}", f"{'話題':>5} {'記事数':>5}")]
    for story in stories:
        dates, words = _span(story["first_date"], story["last_date"]), story["keywords"][:4]
        lines.append(f"{story['story_id']:>7} {story['size']:>8,}  {_clip(_title(story), 60)}")
        lines.append(f"{'':18}{_clip(dates + '  ' * bool(dates) + ', '.join(words), 60)}")
        if (stage := story["stage"]) is not None:
            kind, following = story["kind"], story["next_stage"]
            outlook = pick(f"now {stage}", f"現在 {stage}")
            if following != stage:
                outlook += pick(f", likely next {following}", f"、次の見込み {following}")
            lines.append(f"{'':18}{'' if kind is None else kind + pick(', ', '、')}{outlook}")
    return "\n".join(lines)


def article_list(articles: Any) -> str:
    """A line for each of an archive's `articles()`, by story and date."""
    from .._charts import DOUBTFUL_BELOW
    from ..text import as_articles

    articles = articles.assign(headline=as_articles(articles[["title", "text"]]).headlines())
    order = [column for column in ("story_id", "date", "article") if column in articles]
    rows = (
        articles.astype(object).where(articles.notna(), None).sort_values(order).to_dict("records")
    )
    ids = [row["id"] or f"article:{row['article']}" for row in rows]
    lines, width = [], max(map(len, ids))
    for row, id_ in zip(rows, ids, strict=True):
        chance, stage = row["probability"], row["stage"] or ""
        sure = ""
        if not row["new_story"] and chance is not None:
            sure = _percent(chance) + ("?" if chance < DOUBTFUL_BELOW else " ")
        cells = [f"{row['story_id']:>7}", _span(row.get("date"), row.get("date")), f"{id_:{width}}"]
        cells += [f"{sure:>4}", stage + " " * (10 - _width(stage)), _clip(row["headline"], 56)]
        lines.append("  ".join(filter(None, cells)))
    return "\n".join(lines)


def version_list(versions: Any, top: int) -> str:
    """An archive's `versions()`, for the `top` articles that were added last.

    A changed text is shown from where it first differs.
    """
    from ..text import as_articles

    versions = versions.assign(headline=as_articles(versions[["title", "text"]]).headlines())
    n = len(numbers := versions["article"].unique())
    lines = [pick(f"{count(n, 'revised article')}.", f"改稿された記事{n:,}本。")]
    for row in versions[versions["article"].isin(numbers[::-1][:top])].itertuples():
        if row.version == 1:
            lines += ["", f"article:{row.article}  {row.id if isinstance(row.id, str) else ''}"]
            before = row.text
        date = f"{row.date:%Y-%m-%d %H:%M}  " if _span(row.date, row.date) else ""
        lines.append(f"{row.version:>5}{' *'[row.is_current]}  {date}{_clip(row.headline, 72)}")
        if row.text not in (before, row.title):
            change = max(len(commonprefix([before, row.text])) - 8, 0)  # noqa: RUF071
            lines.append(f"{'':8}{'…' * bool(change)}{_clip(row.text[change:], 80)}")
        before = row.text
    if n > top > 0:
        lines.append(and_more(n - top))
    if n and top:
        english = "* is in use. If a version is another article: sktdt edit --split ID VERSION."
        lines += ["", pick(english, "* は現在の版。別の記事なら sktdt edit --split ID 版番号。")]
    return "\n".join(lines)


def whats_new(added: Any, n_in_archive: int, top: int) -> str:
    """A line for each of the first `top` new stories, and for as many of those that moved."""
    new, moved = (added.news[added.news["is_new"] == is_new] for is_new in (True, False))
    english = (
        f"{count(added.n_new, 'new article')}: {count(len(new), 'new story', 'new stories')}, "
        f"{len(moved):,} that moved. The archive has {count(n_in_archive, 'article')}."
    )
    japanese = (
        f"新着記事{added.n_new:,}本: 新しい話題{len(new):,}件、"
        f"動きのあった話題{len(moved):,}件。アーカイブは計{n_in_archive:,}本。"
    )
    lines = [pick(english, japanese)]
    headings = pick("New stories", "新しい話題"), pick("Stories that moved", "動きのあった話題")
    for heading, stories in zip(headings, (new, moved), strict=True):
        if top and len(stories):
            lines += ["", heading, *map(_news_line, stories[:top].to_dict("records"))]
            lines += [and_more(len(stories) - top)] * (len(stories) > top)
    return "\n".join(lines)


def and_more(n_stories: int) -> str:
    """The end of a list that was cut."""
    english = f"and {n_stories:,} more: raise --top to see them."
    return f"{'':9}{pick(english, f'ほか{n_stories:,}件。--top を増やすと表示します。')}"


def _news_line(story: Story) -> str:
    stage, former = story["stage"] or "", story["former_stage"]
    if former not in (None, stage):
        stage = f"{former} → {stage}"
    size = f"+{story['added']:,}" + ("" if story["is_new"] else f" ({story['size']:,})")
    stage += " " * ((10 if story["is_new"] else 24) - _width(stage))
    size = f"{size:{4 if story['is_new'] else 10}}"
    return f"{story['story_id']:>7}  {size} {stage}  {_clip(_title(story), 64)}"


def _title(story: Story) -> str:
    name = story.get("name")
    return f"[{name}] {story['headline']}" if name else str(story["headline"])


def timeline_by_date(timeline: Any, ids: Sequence[str]) -> str:
    """Each story of a tracker's `timeline()`, by date; `ids` has one id for each row."""
    lines = []
    width = max(map(len, ids), default=0)
    for name, story in timeline.assign(id=ids).groupby("story", sort=False):
        title = pick("The story", "話題") if name in (0, "story") else str(name)
        names = list(dict.fromkeys(story["phase_name"]))
        staged = set(names) <= set(map(str, story["stage"].dropna()))
        lines += ["", f"{title}: " + pick(count(len(story), "article"), f"記事{len(story):,}本")]
        if staged:
            lines += [" → ".join(names), ""]
        else:
            n_phases = story["phase"].nunique()
            lines[-1] += pick(f" in {count(n_phases, 'phase')}", f"、局面{n_phases}つ")
        widest, phase = max(map(_width, names)), None
        for article in story.itertuples():
            begins, phase = article.phase != phase, article.phase
            if begins and not staged:
                lines += ["", f"{pick('Phase', '局面')} {phase + 1}: {article.phase_name}"]
            is_seed = article.found_by == "seed"
            sure = pick("seed", "起点") if is_seed else _percent(article.probability)
            sure += " " if article.clear else "?"
            cells = [
                _span(article.date, article.date),
                f"{article.id:{width}}",
                " " * (5 - _width(sure)) + sure,
            ]
            if staged:
                cells.append(article.phase_name + " " * (widest - _width(article.phase_name)))
            lines.append("  ".join(["", *filter(None, cells), _clip(article.headline, 56)]))
    if not timeline["clear"].all():
        english = "? Less likely than not to be this story. --threshold 0.5 drops these."
        lines += ["", pick(english, "? この話題である確率が5割未満。--threshold 0.5 で除けます。")]
    return "\n".join(lines[1:])


def _percent(probability: float) -> str:
    """Rounded down, so that no doubtful article shows 50%. The paper's rules give NaN."""
    return "" if math.isnan(probability) else f"{int(100 * probability)}%"


def _span(first: Any, last: Any) -> str:
    # NaT is unequal to itself.
    if first is None or first != first:
        return ""
    return pick(" to ", "〜").join(dict.fromkeys(f"{date:%Y-%m-%d}" for date in (first, last)))


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def _clip(text: str, columns: int) -> str:
    """One line, at most this wide on a terminal."""
    text, used = " ".join(text.splitlines()), 0
    for position, character in enumerate(text):
        used += _width(character)
        if used > columns:
            return text[: position - 1] + "…"
    return text
