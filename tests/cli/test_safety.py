"""Nothing is destroyed or left behind. Windows and macOS are only simulated."""

import builtins
import gc
import io
import os
import signal
import stat
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from sktdt.cli._frame import PlainGroup, check_paths
from sktdt.io import atomic_write
from sktdt.persistence import lock

ROOT = Path(__file__).parents[2]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and modes")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    Path("in.csv").write_text("text\na\n")
    Path("news").mkdir()
    Path("news/a.txt").write_text("a")


def check(reads, writes):
    with click.Context(click.Command("run")):
        check_paths(reads, writes)


def test_standard_input_is_not_overwritten(monkeypatch):
    with open("in.csv") as file:
        monkeypatch.setattr(sys, "stdin", file)
        check(["-"], ["out.csv"])
        with pytest.raises(ValueError, match="would be overwritten"):
            check(["-"], ["in.csv"])


def test_an_input_is_known_by_any_name():
    # On a disk that ignores case, both spellings open one file, as two hard links do here.
    if not Path("IN.csv").exists():
        os.link("in.csv", "IN.csv")
    for reads, writes in [(["news", "in.csv"], ["IN.csv"]), ([], ["Out.csv", "out.csv"])]:
        with pytest.raises(ValueError, match="would be overwritten"):
            check(reads, writes)


def test_a_folders_articles_are_not_overwritten():
    Path("news/link.txt").symlink_to(Path("in.csv").resolve())
    for target in ["news/a.txt", "news/new.txt", "in.csv"]:
        with pytest.raises(ValueError, match="part of the input"):
            check(["news"], [target])
    Path("news/page.html").write_text("yesterday's")
    check(["news"], ["news/page.html"])


def test_a_file_that_excel_holds_is_refused_before_the_work(monkeypatch):
    def sharing_violation(path, mode="r", real=open):
        if Path(path).name == "in.csv" and mode != "r":
            raise PermissionError(13, "Permission denied")
        return real(path, mode)

    with monkeypatch.context() as windows, pytest.raises(OSError, match="close the file"):
        windows.setattr(builtins, "open", sharing_violation)
        check([], ["in.csv"])


@posix
def test_excels_owner_file_shows_that_a_workbook_is_open():
    Path("out.xlsx").touch()
    check([], ["out.xlsx"])
    Path("~$out.xlsx").touch()
    with pytest.raises(OSError, match="close the file"):
        check([], ["out.xlsx"])


def test_brackets_in_a_name_are_no_pattern(monkeypatch, capsys):
    Path("記事1.csv").touch()
    show = click.command()(click.argument("file")(lambda file: print(file)))
    monkeypatch.setattr(sys, "argv", ["sktdt", "run", "記事[1].csv"])
    monkeypatch.setattr(click.core, "os", type("os", (), {**vars(os), "name": "nt"}))
    with pytest.raises(SystemExit):
        PlainGroup(commands={"run": show}).main()
    assert capsys.readouterr().out == "記事[1].csv\n"


def test_only_the_drafts_of_dead_writers_are_cleared():
    (dead := Path(".out.csv.0123abcd.part")).touch()
    with atomic_write("out.csv") as slow:
        assert not dead.exists()
        with atomic_write("out.csv") as quick:
            quick.write(b"quick")
        slow.write(b"slow")
    assert Path("out.csv").read_text() == "slow"


@posix
def test_a_second_user_can_open_the_lock():
    with lock("news.sktdt"):
        assert stat.S_IMODE(Path(".news.sktdt.lock").stat().st_mode) == 0o666


def press():
    signal.raise_signal(signal.SIGINT)


def with_a_zip_file_open():
    with io.BytesIO() as file:
        zipped = zipfile.ZipFile(file, "w")
        zipped.writestr("sheet", "half done")
        signal.raise_signal(signal.SIGINT)


def as_in_a_kernel():
    try:
        press()
    except KeyboardInterrupt:
        raise SystemError("returned a result with an exception set") from None


def as_in_a_callback():
    type("Swallows", (), {"__del__": lambda _: press()})()
    for _ in range(500):
        time.sleep(0.01)


def as_in_a_callback_just_before_a_failure():
    type("Swallows", (), {"__del__": lambda _: press()})()
    raise RuntimeError("no compiled object yet")


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    "work",
    [
        press,
        as_in_a_kernel,
        as_in_a_callback,
        as_in_a_callback_just_before_a_failure,
        with_a_zip_file_open,
    ],
)
def test_ctrl_c_always_exits_130(work):
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = CliRunner().invoke(PlainGroup(commands={"run": click.command()(work)}), "run")
        # Neither a late signal nor a late finalizer may speak up.
        time.sleep(0.05)
    finally:
        signal.signal(signal.SIGINT, before)
    assert (result.exit_code, result.stderr.strip()) == (130, "Interrupted.")
    del result
    gc.collect()


@posix
def test_no_worker_outlives_a_kill():
    code = (
        "import os; from sktdt.text._tagger import map_batches\n"
        "print(list(map_batches(len, ['a' * 100_000] * 4, 2)), flush=True)\n"
        "os.kill(os.getpid(), 9)"
    )
    # The workers share the pipes, which therefore close only when the last has gone.
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, timeout=60)
    assert (done.returncode, done.stdout) == (-9, b"[1, 1, 1, 1]\n")
