"""The cache of compiled kernels never fails a call, and never runs the wrong code."""

import importlib
import os
import shutil
import subprocess
import sys

import numba
import numpy as np
import pytest
from numba.core.caching import IndexDataCacheFile

from sktdt import _interpreter, _jit

SOURCE = """
from sktdt._jit import kernel

@kernel
def double(x):
    return 2 * x

@kernel
def count_up(counts, n):
    for _ in range(n):
        for place in range(len(counts)):
            counts[place] += 1

@kernel
def count_and_sum(counts):
    counts[0] += 1
    return counts.sum()
"""


@pytest.fixture
def start(tmp_path, monkeypatch):
    """A function that defines the kernel anew, as a new process would."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "doubling.py").write_text(SOURCE)
    monkeypatch.syspath_prepend(tmp_path)

    def define(name="double"):
        sys.modules.pop("doubling", None)
        return getattr(importlib.import_module("doubling"), name)

    yield define
    sys.modules.pop("doubling", None)


def is_cached(double, x=21):
    assert double(x) == 2 * x
    return bool(double.stats.cache_hits)


def flip_middle(data):
    middle = len(data) // 2
    return data[:middle] + bytes([data[middle] ^ 0xFF]) + data[middle + 1 :]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[: len(data) // 2], lambda data: b"junk", flip_middle],
    ids=["empty", "truncated", "junk", "one byte"],
)
def test_a_damaged_file_is_rebuilt(start, tmp_path, suffix, damage):
    assert not is_cached(start())
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(damage(path.read_bytes()))
    assert not is_cached(start())
    assert is_cached(start())


def test_the_code_of_another_signature_is_not_run(start, tmp_path):
    double = start()
    double(1), double(1.0)
    whole, real = sorted(tmp_path.rglob("*.nbc"))
    real.write_bytes(whole.read_bytes())
    assert not is_cached(start(), 0.25)


def test_a_full_disk_fails_no_call(start, monkeypatch):
    def refuse(self, path):
        raise OSError("No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "_open_for_write", refuse)
    assert not is_cached(start())


def test_without_a_writable_folder_nothing_is_cached(start, monkeypatch):
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    assert not is_cached(start())
    assert not is_cached(start())


def test_a_change_in_another_file_recompiles_and_leaves_no_old_files(tmp_path):
    package, cache = tmp_path / "package", tmp_path / "cache"
    (package / "inner").mkdir(parents=True)
    for module in (_jit, _interpreter):
        shutil.copy(module.__file__, package)
    imports = "from package._jit import kernel\nfrom package.inner.constants import FACTOR\n"
    (package / "scaling.py").write_text(imports + "scale = kernel(lambda x: FACTOR * x)")
    script = "from package.scaling import scale; print(scale(1), len(scale.stats.cache_hits))"

    def run(factor):
        (package / "inner" / "constants.py").write_text(f"FACTOR = {factor}")
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(tmp_path)}
        command = [sys.executable, "-B", "-c", script]
        return subprocess.check_output(command, env=environment, text=True).split()

    assert [run(2), run(2), run(3)] == [["2", "0"], ["2", "1"], ["3", "0"]]
    assert sorted(path.suffix for path in cache.rglob("*.nb*")) == [".nbc", ".nbi"]


def is_compiled_for_small_work(kernel):
    with _jit.compiling_only_what_pays():
        assert kernel(21) == 42
    return bool(kernel.signatures)


def test_small_work_is_interpreted_until_the_code_is_in_the_cache(start, monkeypatch):
    monkeypatch.setattr(_jit, "_SECONDS_A_BYTE", 1.0)
    assert not is_compiled_for_small_work(start())
    assert not is_cached(start())
    assert is_compiled_for_small_work(start())


def test_the_time_of_earlier_runs_counts_towards_compiling(start, monkeypatch):
    seconds = iter(range(1000))
    monkeypatch.setattr(_jit.time, "thread_time", lambda: next(seconds))
    monkeypatch.setattr(_jit, "_SECONDS_A_BYTE", 5 / len(start().py_func.__code__.co_code))
    compiled = [is_compiled_for_small_work(start()) for _ in range(5)]
    assert compiled == [False, False, False, True, True]


def test_a_long_call_is_taken_back_and_compiled(start):
    count_up, counts = start("count_up"), np.zeros(100, np.int64)
    with _jit.compiling_only_what_pays():
        count_up(counts, 10**6)
    assert count_up.signatures
    assert (counts == 10**6).all()


def test_what_the_interpreter_lacks_is_taken_back_and_compiled(start):
    with _jit.compiling_only_what_pays():
        assert start("count_and_sum")(np.ones(3)) == 4


def test_without_a_writable_folder_small_work_is_still_interpreted(start, monkeypatch):
    monkeypatch.setattr(_jit, "_SECONDS_A_BYTE", 1.0)
    monkeypatch.setattr("numba.core.caching.CacheImpl._locator_classes", [])
    assert not is_compiled_for_small_work(start())
