"""The command line's start-up and memory, and the cost of reading, writing and saving."""

import argparse
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import pandas as pd
import psutil

from benchmarks._common import best_time, print_table
from sktdt import StoryDetector
from sktdt.datasets import iter_stream, make_stream
from sktdt.io import ArticleFile, parse_dates, write_table
from sktdt.persistence import load, save

SKTDT = [sys.executable, "-m", "sktdt"]
PANDAS_READERS = {
    "csv": pd.read_csv,
    "jsonl": partial(pd.read_json, lines=True),
    "parquet": pd.read_parquet,
    "xlsx": pd.read_excel,
}


def start_up(folder: Path):
    write_table(make_stream(100, random_state=0), folder / "small.csv")
    commands = {
        "import sklearn.cluster": [sys.executable, "-c", "import sklearn.cluster"],
        "sktdt --help": [*SKTDT, "--help"],
        "sktdt detect, 100 articles": [*SKTDT, "detect", folder / "small.csv"],
    }
    # In turns, so that a change in the machine's load falls on all alike.
    times = {name: [] for name in commands}
    for _ in range(6):
        for name, command in commands.items():
            run = partial(subprocess.run, command, check=True, capture_output=True)
            times[name].append(best_time(run, 1))
    for name in commands:
        yield name, min(times[name]), min(times[name]) / min(times["import sklearn.cluster"])


def formats(folder: Path, news: pd.DataFrame):
    for extension, pandas_reader in PANDAS_READERS.items():
        path = folder / f"news.{extension}"
        write_table(news, path)
        with ArticleFile(path) as file:
            copy = partial(file.write, folder / f"out.{extension}", {"story_id": news.story})
            yield (
                extension,
                best_time(partial(pandas_reader, path), 2),
                best_time(lambda path=path: ArticleFile(path).close(), 2),
                best_time(copy, 2),
            )


def dates():
    moments = pd.date_range("2013-07-22", periods=100_000, freq="61s")
    for form in ["%Y-%m-%dT%H:%M:%S+09:00", "%Y/%m/%d %H:%M", "%Y年%m月%d日"]:
        values = moments.strftime(form).tolist()
        peer = partial(pd.to_datetime, values, format=form.replace("+09:00", "%z"))
        yield values[0], best_time(peer), best_time(partial(parse_dates, values))


def saving(folder: Path, news: pd.DataFrame):
    detector, path = StoryDetector(), folder / "state"
    fitting = best_time(partial(detector.fit, news), 1)
    times = best_time(partial(save, detector, path)), best_time(partial(load, path))
    yield len(news), fitting, *times, path.stat().st_size / 1e6


def memory(folder: Path, n_articles: int):
    with (folder / "large.jsonl").open("w", encoding="utf-8") as file:
        for batch in iter_stream(n_articles, random_state=0):
            batch.to_json(file, orient="records", lines=True, force_ascii=False, date_format="iso")
    command = [*SKTDT, "detect", folder / "large.jsonl", "-o", folder / "out.jsonl"]
    start, peak, peak_of_all = time.perf_counter(), 0, 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            sizes = [p.memory_info().rss for p in [process, *process.children(recursive=True)]]
        except psutil.NoSuchProcess:
            continue
        peak, peak_of_all = max(peak, sizes[0]), max(peak_of_all, sum(sizes))
        time.sleep(0.05)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    yield n_articles, time.perf_counter() - start, peak / 1e9, peak_of_all / 1e9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--articles", type=int, default=50_000, help="the size of the memory run")
    n_articles = parser.parse_args().articles
    news = make_stream(10_000, random_state=0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        print_table("Start-up", ["Command", "Seconds", "Against the import"], start_up(folder))
        print_table(
            "10,000 articles, seconds",
            ["Format", "pandas reads", "sktdt reads and checks", "sktdt writes"],
            formats(folder, news),
        )
        print_table("100,000 dates, seconds", ["Form", "pandas, given the form", "sktdt"], dates())
        print_table(
            "Saving a detector",
            ["Articles", "Fit, s", "Save, s", "Load, s", "MB"],
            saving(folder, news),
        )
        print_table(
            "sktdt detect on 600-character articles",
            ["Articles", "Seconds", "Peak GB", "With its workers"],
            memory(folder, n_articles),
        )


if __name__ == "__main__":
    main()
