"""A kernel that runs as Python gives the bits that its compiled code gives.

If a new kernel fails here, write it in the arithmetic that `_interpreter` describes: hashes in
uint64, one type for each variable, and only the NumPy functions that have stand-ins.
"""

import json
import os
import subprocess
import sys
from collections import Counter
from pathlib import Path

import numba
import numpy as np
import pytest

from sktdt import _interpreter, _jit
from sktdt._interpreter import arrays_in, interpret

RECORD = np.dtype([("key", np.int32), ("weight", np.float32), ("marks", np.uint8, (2,))])
# Stands for the bytes of np.empty that a kernel never writes.
UNWRITTEN = 0xA5


def widen(a, b):
    return a[0] + b[0], a[0] * b[0] << 20, (a[0] > 0) + (b[0] > 0)


def wrap(a, b):
    a[0] += 200
    b[0] |= 1 << 63
    return np.int64(np.uint64(b[0] - 1) * np.uint64(0x9E3779B97F4A7C15)), np.uint32(1 - a[0])


def round_singles(a, b):
    return a[0] * a[1] + b[0], a[0] * 0.1, a[0] * 3, -a[0] / a[1], abs(a[0]) * np.float32(0.1)


def use_floats(a, b):
    for i in range(len(a)):
        a[i] = np.log(a[i]) + np.log1p(a[i]) + a[i] ** 3 + a[i] ** 1.3
    return np.exp(b), 1 / (a[0] - a[0]), np.log(a[0] - a[0]), np.exp(1000.0 + b[0])


def use_records(a, b):
    for record in a:
        record.weight += record["weight"] * record.weight
        record.key = record.key // 2
        record.marks[1] -= 1
    b[0] = a[1]


def bits(value):
    """The kind and the bytes of each number and array."""
    if isinstance(value, tuple):
        yield type(value), np.empty(0)
        for part in value:
            yield from bits(part)
    elif isinstance(value, np.ndarray):
        yield (type(value), value.dtype, value.shape), np.frombuffer(value.tobytes(), np.uint8)
    else:
        yield repr(value), np.empty(0)


def is_alike(kernel, compiled, arguments):
    """Call it both ways from the same arrays, and give the compiled result too."""
    arrays = tuple(array for array in arrays_in(arguments) if array.flags.writeable)
    before = [array.copy() for array in arrays]
    interpreted = list(bits((interpret(kernel, arguments, np.inf), arrays)))
    for array, copy in zip(arrays, before, strict=True):
        array[...] = copy
    result = compiled(*arguments)
    pairs = zip(interpreted, bits((result, arrays)), strict=True)
    alike = (a == b and ((x == y) | (x == UNWRITTEN)).all() for (a, x), (b, y) in pairs)
    return all(alike), result


@pytest.mark.parametrize(
    ("function", "a", "b"),
    [
        (widen, np.uint8([250]), np.int32([2**31 - 1])),
        (wrap, np.uint8([250]), np.int64([5])),
        (round_singles, np.float32([0.7, 1.3]), np.float32([0.11])),
        (use_floats, *np.random.default_rng(0).random((2, 2000))),
        (use_records, np.array([(-7, 0.3, 0), (9, 0.7, 2)], RECORD), np.zeros(1, RECORD)),
    ],
)
def test_the_arithmetic_is_numbas(function, a, b):
    kernel = numba.njit(function, error_model="numpy")
    assert is_alike(kernel, kernel, (a, b))[0]


def run_commands_both_ways():
    """Prints how often each kernel gave the same, differed or failed."""
    outcomes = Counter()

    def choose(kernel, compile_for, *arguments):
        compiled = compile_for(*arguments)
        # Forget the code, so that numba asks again at the next call.
        kernel._clear()

        def both_ways(*arguments):
            try:
                alike, result = is_alike(kernel, compiled, arguments)
                outcomes["same" if alike else f"{kernel.__name__} differs"] += 1
            except Exception as error:
                outcomes[f"{kernel.__name__}: {error!r}"] += 1
                return compiled(*arguments)
            return result

        return compiled if kernel.targetoptions.get("fastmath") else both_ways

    def empty(*arguments):
        array = np.empty(*arguments)
        array.view(np.uint8).fill(UNWRITTEN)
        return _interpreter._wrap(array)

    _jit._choose, _interpreter._NUMPY.empty = choose, empty
    from sktdt.cli import main
    from sktdt.datasets import load_sample

    news = load_sample()[:45]
    news["title"] = "【速報】" + news["title"] + " - 北嶺新聞"
    news["text"] += "\n😀 Ｎo.1,000 𠮷田氏 said so.\nこの記事の無断転載を禁じます。(北嶺新聞)"
    news.loc[3, "text"], news.loc[4, "title"], news.loc[6, "text"] = "", "", news["text"][5]
    news.to_csv("news.csv", index=False)
    for command in (
        "demo",
        "detect news.csv -o stories.csv --state news.sktdt --report news.html",
        "detect news.csv -o stories.csv --mode retrospective",
        "track news.csv --seed a020 a021 -o timeline.csv",
        "classify news.csv --story-column story -o kinds.csv",
        "classify news.csv --train news.csv --label-column kind --story-column story -o kinds.csv",
    ):
        with pytest.raises(SystemExit) as ending:
            main(command.split())
        assert not ending.value.code
    print(json.dumps(outcomes))


def test_every_kernel_of_a_first_command_gives_the_same_as_python(tmp_path):
    environment = os.environ | {"PYTHONPATH": str(Path(_jit.__file__).parents[1])}
    script = f"import runpy; runpy.run_path({__file__!r})['run_commands_both_ways']()"
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment)
    outcomes = json.loads(printed.splitlines()[-1])
    assert outcomes.pop("same") > 100
    assert not outcomes
