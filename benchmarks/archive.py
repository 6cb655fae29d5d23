"""An archive's morning and search as it grows, and tracking from one article or from words.

python -m benchmarks.archive STREAMS [--sizes 10000 1000000] [--keep FOLDER]
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks._common import best_time, print_table, streams_parser
from benchmarks.streams import MAIN, load_streams
from sktdt.archive import Archive
from sktdt.datasets import iter_stream

MORNING, N_MORNINGS = 300, 4
LEAST_SIZE, MOST_STORIES = 4, 70
STARTS = "Newest", "Newest, on its day", "Middle", "Oldest"


def command(*arguments: object) -> float:
    start = time.perf_counter()
    line = [sys.executable, "-m", "sktdt", *map(str, arguments)]
    subprocess.run(line, check=True, capture_output=True)
    return time.perf_counter() - start


def build(folder: Path, size: int) -> float:
    """Write an archive of generated articles, and the mornings that follow it."""
    total, written, last = size + MORNING * N_MORNINGS, 0, []
    with open(folder / "past.jsonl", "w", encoding="utf-8") as past:
        for batch in iter_stream(total, random_state=0):
            batch = batch[["id", "date", "title", "text"]]
            cut = max(size - written, 0)
            if cut:
                batch[:cut].to_json(
                    past, orient="records", lines=True, date_format="iso", force_ascii=False
                )
            written, last = written + len(batch), [*last, batch[cut:]]
    mornings = pd.concat(last)
    for day in range(N_MORNINGS):
        mornings[day * MORNING :][:MORNING].to_csv(folder / f"{day}.csv", index=False)
    seconds = command(
        "detect", folder / "past.jsonl", "--state", folder / "past", "-o", folder / "o.csv"
    )
    for name in ("past.jsonl", "o.csv"):
        (folder / name).unlink()
    return seconds


def speed(root: Path, size: int, floor: float) -> list[Any]:
    folder = root / str(size)
    folder.mkdir(exist_ok=True)
    built = "" if (folder / "past").exists() else round(build(folder, size))
    state, out = shutil.copy(folder / "past", folder / "state"), folder / "out.csv"
    with open(state, "rb+") as copy:
        os.fsync(copy.fileno())
    mornings = [
        command("detect", folder / f"{day}.csv", "--state", state, "-o", out)
        for day in range(N_MORNINGS)
    ]
    archive = Archive(state)
    (story,) = archive.describe(archive.select(min_size=5)[:1])
    row = [f"{size:,}", built, round(Path(state).stat().st_size / 1e6), np.median(mornings[1:])]
    for words in (" ".join(story["keywords"][:2]), "台風"):
        search = "stories", "--state", state, "--search", words
        times = [
            min(command(*search, *more) for _ in range(3)) / floor for more in ([], ["-o", out])
        ]
        n_found = len(archive.members(archive.select(search=words)))
        row.append(f"{times[0]:.2f}×; {times[1]:.2f}× for {n_found:,} rows")
    follow = "track", "--state", state, "--story", story["story_id"]
    return [*row, command(*follow), command(*follow)]


def whole_story_f1(news: pd.DataFrame) -> np.ndarray:
    """Means over stories of the F1 on their other articles, for each of `STARTS`."""
    archive = Archive()
    numbers = archive.add(news[["date", "title", "text"]].assign(id=news.index)).rows["article"]
    stories = [rows for _, rows in numbers.groupby(news["story"]) if len(rows) >= LEAST_SIZE]
    chosen = np.linspace(0, len(stories) - 1, min(len(stories), MOST_STORIES)).round().astype(int)

    def f1(rows: pd.Series, where: float, until: float = np.inf) -> float:
        seed = rows.iloc[int(where * (len(rows) - 1))]
        timeline = archive.track([f"article:{seed}"])["article"]
        archive.untrack("story")
        found, truth = set(timeline[timeline <= until]) - {seed}, set(rows) - {seed}
        return 2 * len(found & truth) / (len(found) + len(truth))

    scores = [
        [f1(rows, 1), f1(rows, 1, until=rows.max()), f1(rows, 0.5), f1(rows, 0)]
        for rows in (stories[number] for number in chosen)
    ]
    return np.mean(scores, axis=0)


def accuracy(streams: dict[str, pd.DataFrame]) -> Iterator[list[Any]]:
    scores = {name: list(whole_story_f1(news)) for name, news in streams.items()}
    yield from ([name, *scores[name]] for name in MAIN)
    yield ["Main four", *np.mean([scores.pop(name) for name in MAIN], axis=0)]
    yield ["The others", *np.mean(list(scores.values()), axis=0)]


def main() -> None:
    options = streams_parser(__doc__)
    options.add_argument("--sizes", type=int, nargs="*", default=[10_000, 1_000_000])
    options.add_argument("--keep", type=Path, help="build the archives here, or reuse them")
    options.add_argument("--speed-only", action="store_true")
    arguments = options.parse_args()
    if not arguments.speed_only:
        header = ["Stream", *STARTS]
        print_table(
            "Tracking F1 from one article", header, accuracy(load_streams(arguments.streams))
        )
    floor = best_time(lambda: subprocess.run([sys.executable, "-c", "import sklearn.cluster"]), 5)
    header = ["Articles", "First run (s)", "File (MB)", "A morning (s)", "Search: a story's words"]
    header += ["Search: 台風", "A new track (s)", "A running one (s)"]
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            f"Whole commands; searches against `import sklearn.cluster`, {floor:.2f} s",
            header,
            (speed(arguments.keep or Path(scratch), size, floor) for size in arguments.sizes),
        )


if __name__ == "__main__":
    main()
