import subprocess
import sys

import click
import numba
import pytest
from click.testing import CliRunner

from sktdt.cli import main
from sktdt.cli._frame import PlainGroup, announce_compiling


def invoke(function):
    return CliRunner().invoke(PlainGroup(commands={"run": click.command()(function)}), "run")


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "sktdt", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "detect" in result.stdout
    assert "click" in result.stderr and "numpy" not in result.stderr


def test_compiling_is_announced_only_when_it_happens():
    kernels = [numba.njit(lambda: 1), numba.njit(lambda: 2)]

    def work():
        announce_compiling()
        for kernel in kernels:
            kernel()

    assert invoke(work).stderr.count("Compiling") == 1
    assert invoke(work).stderr == ""


def test_even_a_fault_of_ours_is_one_line():
    def fail():
        raise RuntimeError("two\nlines")

    result = invoke(fail)
    assert result.exit_code == 1
    assert result.stderr == "Error: RuntimeError: two lines (set SKTDT_DEBUG=1 to see where)\n"


@pytest.mark.parametrize("option", ["--report", "--state"])
def test_a_dash_does_not_become_a_file(option, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, ["detect", "-", option, "-"], input="text\n台風\n")
    assert result.exit_code == 2
    assert "name of a file" in result.stderr
    assert not list(tmp_path.iterdir())
