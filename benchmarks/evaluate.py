"""`sktdt evaluate` beside `sktdt detect`, as whole commands on 1,000 articles."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from sktdt.datasets import make_stream

from ._common import load, print_table, streams_parser

STREAMS = ("wikinews", "nhk-articles", "nhk-leads", "yahoo-2025", "livedoor")


def seconds(*arguments: str) -> np.ndarray:
    """The wall time and the processor time of a command."""

    def now() -> np.ndarray:
        return np.array(
            [time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])]
        )

    start = now()
    subprocess.run([sys.executable, "-m", "sktdt", *arguments], capture_output=True, check=True)
    return now() - start


def measure(name: str, news: pd.DataFrame, options: list[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as folder:
        news[:1000].to_csv(file := Path(folder, "news.csv"), index=False)
        arguments = [str(file), "-o", str(Path(folder, "out.csv")), *options]
        runs = [[seconds(verb, *arguments) for verb in ("detect", "evaluate")] for _ in range(2)]
    detect, evaluate = np.min(runs, axis=0)
    ratios = (f"{ratio:.1f}×" for ratio in evaluate / detect)
    return [name, f"{detect[0]:.1f}", f"{evaluate[0]:.1f}", *ratios]


def main() -> None:
    arguments = streams_parser(__doc__)
    arguments.add_argument("--jobs", help="passed to both commands")
    options = arguments.parse_args()
    streams = {name: load(options.streams, name) for name in STREAMS}
    streams["generated"] = make_stream(1000, random_state=0)
    jobs = ["--jobs", options.jobs] if options.jobs else []
    header = ["Stream", "detect, s", "evaluate, s", "Ratio", "Ratio of processor time"]
    print_table(__doc__, header, (measure(name, news, jobs) for name, news in streams.items()))


if __name__ == "__main__":
    main()
