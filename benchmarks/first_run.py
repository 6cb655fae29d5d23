"""The first runs after an install, with no compiled kernel, beside runs that have them all.

python -m benchmarks.first_run
"""

import filecmp
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from sktdt.datasets import load_sample, make_stream

from ._common import print_table

COMMANDS = {
    "demo": "demo",
    "detect, 150 articles": "detect ../sample.csv -o out.csv",
    "track, 150 articles": "track ../sample.csv --seed a020 a021 -o out.csv",
    "detect, 500 articles": "detect ../500.csv -o out.csv",
    "detect, 5,000 articles": "detect ../5000.csv -o out.csv -j 1",
}
COMPILE_ALL = "from sktdt import _jit; _jit._SECONDS_A_BYTE = 0;"


def seconds(command: str, folder: Path, cache: Path, prologue: str = "") -> float:
    """The processor time of one command, which writes into `folder`."""
    folder.mkdir(exist_ok=True)
    places = {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(Path(__file__).parents[1])}
    script = f"{prologue}from sktdt.cli import main; main({command.split()})"
    start = os.times()
    with (folder / "printed.txt").open("w") as printed:
        options = {"cwd": folder, "env": os.environ | places, "stderr": subprocess.DEVNULL}
        subprocess.run([sys.executable, "-c", script], stdout=printed, check=True, **options)
    end = os.times()
    return end.children_user + end.children_system - start.children_user - start.children_system


def measure(name: str, root: Path) -> list[str]:
    with tempfile.TemporaryDirectory(dir=root) as caches:
        command, new, full = COMMANDS[name], Path(caches, "new"), Path(caches, "full")
        cold, warm = root / f"first {name}", root / f"compiled {name}"
        first, second = seconds(command, cold, new), seconds(command, root / "second", new)
        compiling = seconds(command, warm, full, COMPILE_ALL)
        compiled = min(seconds(command, warm, full) for _ in range(2))
    same = all(filecmp.cmp(path, warm / path.name, shallow=False) for path in cold.iterdir())
    times = [f"{value:.1f}" for value in (first, second, compiled, compiling)]
    return [name, *times, f"{first / compiled:.1f}×", "yes" if same else "no"]


def main() -> None:
    header = ["Command", "First run, s", "Second, s", "With compiled kernels, s"]
    header += ["Compiling them all, s", "First to compiled", "Same bytes"]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        load_sample().to_csv(root / "sample.csv", index=False)
        for size in (500, 5000):
            make_stream(size, random_state=0).to_csv(root / f"{size}.csv", index=False)
        rows = (measure(name, root) for name in COMMANDS)
        print_table("Processor time after an install", header, rows)


if __name__ == "__main__":
    main()
