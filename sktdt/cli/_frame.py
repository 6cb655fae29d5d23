"""What the commands share: options, messages, progress and the handling of errors.

Modules of this package import the library only inside a command, so that `--help` is quick.
"""

import atexit
import gc
import os
import re
import signal
import sys
import threading
import traceback
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from ..io import ArticleFile

Command = Callable[..., None]
INPUT = click.Path(exists=True, allow_dash=True)
_READER_OPTIONS = {
    "text_column": "The column of the text, if not text or 本文.",
    "title_column": "The column of the headline, if not title or 見出し; --title-column= for none.",
    "date_column": "The column of the date, if not date or 日付; --date-column= for none.",
    "id_column": "The column that identifies an article, if not id; --id-column= for none.",
    "encoding": "The encoding, if not UTF-8, UTF-16, CP932 or EUC-JP.",
    "sheet": "The sheet to read from a workbook.",
    "year": "The year of dates that have none, such as 5月1日.",
}


class PlainGroup(click.Group):
    """Ends any failure with one plain line and a non-zero exit."""

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # On Windows click would take 記事[1].csv for a pattern, and open 記事1.csv.
        kwargs |= {"standalone_mode": False, "windows_expand_args": False}
        try:
            with warnings.catch_warnings(), _rare_garbage_collection(), _sure_interruption():
                warnings.showwarning = lambda message, *_, **__: note(f"Warning: {_line(message)}")
                sys.exit(super().main(*args, **kwargs))
        except click.exceptions.NoArgsIsHelpError as error:
            click.echo(error.format_message())
            sys.exit(0)
        except (click.Abort, KeyboardInterrupt):
            note("Interrupted.")
            sys.exit(130)
        except Exception as error:
            if os.environ.get("SKTDT_DEBUG"):
                raise
            note(f"Error: {_line(_explain(error))}")
            sys.exit(getattr(error, "exit_code", 1))


@contextmanager
def _sure_interruption() -> Iterator[None]:
    """End in KeyboardInterrupt after Ctrl-C, whatever a library has made of it.

    Inside a kernel numba turns it into SystemError, and the compiler's callbacks swallow it.
    """
    pressed, is_over = threading.Event(), False
    timers: list[threading.Timer] = []
    handler, hooks = signal.getsignal(signal.SIGINT), (sys.unraisablehook, threading.excepthook)

    def interrupt(*_: object) -> None:
        pressed.set()
        # joblib's threads can fail as their tasks are cancelled.
        threading.excepthook = lambda _: None
        if not is_over:
            raise KeyboardInterrupt

    def press_again(unraisable: Any) -> None:
        if not pressed.is_set():
            hooks[0](unraisable)
        elif isinstance(unraisable.exc_value, KeyboardInterrupt):
            again = threading.Timer(0.01, signal.raise_signal, [signal.SIGINT])
            timers.append(again)
            again.start()

    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or handler is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, interrupt)
    sys.unraisablehook = press_again
    try:
        yield
    except BaseException as error:
        is_over = True
        if not pressed.is_set():
            raise
        # What was left half done, such as a ZIP file, would complain when it is freed later.
        cause: BaseException | None = error
        while cause is not None:
            traceback.clear_frames(cause.__traceback__)
            cause = cause.__context__
        gc.collect()
        raise KeyboardInterrupt from None
    finally:
        is_over = True
        for timer in timers:
            timer.join()
        sys.unraisablehook, threading.excepthook = hooks
        signal.signal(signal.SIGINT, handler)


@contextmanager
def _rare_garbage_collection() -> Iterator[None]:
    """Scanning the libraries' objects, as they load and at exit, is much of a short run."""
    thresholds = gc.get_threshold()
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def _explain(error: Exception) -> str:
    if isinstance(error, click.ClickException):
        return error.format_message()
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, ValueError | OSError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Out of memory."
    return f"{type(error).__name__}: {error} (set SKTDT_DEBUG=1 to see where)"


def _line(message: object) -> str:
    return " ".join(str(message).split())


def reader_options(command: Command) -> Command:
    """Add the options of `read_articles`, passed to the command as one dict, `reader`."""

    @wraps(command)
    def gather(**options: Any) -> None:
        reader = {name: options.pop(name) for name in _READER_OPTIONS}
        # cmd and PowerShell 5 hand over the quotation marks of --id-column ''.
        reader = {name: "" if value == "''" else value for name, value in reader.items()}
        command(reader=reader, **options)

    for name, help_ in reversed(_READER_OPTIONS.items()):
        metavar, type_ = ("YYYY", int) if name == "year" else ("NAME", str)
        click.option(f"--{name.replace('_', '-')}", metavar=metavar, type=type_, help=help_)(gather)
    return gather


def output_options(command: Command, also: Sequence[str] = ()) -> Command:
    """Add `output` and `output_format`. The command itself writes the formats in `also`."""
    formats = ["jsonl", "csv", "xlsx", "tsv", "json", "parquet", *also]
    command = click.option(
        "--format",
        "output_format",
        type=click.Choice(formats),
        help="The output's format, if its name does not tell.",
    )(command)
    return click.option(
        "-o",
        "--output",
        metavar="FILE",
        help=f"Write to a file that ends in .{', .'.join(formats)}; - is standard output.",
    )(command)


jobs_option = click.option(
    "-j",
    "--jobs",
    "n_jobs",
    type=int,
    default=-1,
    metavar="N",
    help="How many cores to use; all by default. The result is the same.",
)


def jobs_for(articles: "ArticleFile", n_jobs: int) -> int:
    """By default a small file gets one process, as starting more would cost more than it saves."""
    return 1 if n_jobs == -1 and articles.n_characters < 500_000 else n_jobs


def check_paths(
    reads: Iterable[str | None], writes: Iterable[str | None], also: Sequence[str] = ()
) -> None:
    """Refuse, before any work, to write where it is impossible or would destroy another file."""
    from ..io import check_closed, check_writable, choose_format

    inputs, names = [path for path in reads if path is not None], set()
    for path in writes:
        if path is None or path == "-":
            continue
        check_writable(path)
        # Outputs that do not exist yet can be compared only by name, as Windows and macOS do.
        name = unicodedata.normalize("NFC", str(Path(path).resolve())).casefold()
        if name in names or any(_is_part_of(path, source) for source in inputs):
            raise ValueError(
                f"{path} is named twice or is part of the input, and would be overwritten. "
                "Choose a new name."
            )
        names.add(name)
        check_closed(path)
    options = click.get_current_context().params
    if options.get("output") is not None:
        choose_format(options["output"], options.get("output_format"), also)


def _is_part_of(path: str, source: str) -> bool:
    """Whether the file at `path` is read as `source`, by whatever spelling, link or redirection."""
    target = Path(path).resolve()
    with suppress(OSError, ValueError):  # a file that is not there yet; a closed standard input
        if source == "-":
            return os.path.samestat(target.stat(), os.fstat(sys.stdin.fileno()))
        if not os.path.isdir(source):
            return target.samefile(source)
        if target.suffix.lower() == ".txt" and any(p.samefile(source) for p in target.parents):
            return True
        articles = Path(source).rglob("*.[tT][xX][tT]") if target.exists() else []
        return any(file.is_file() and file.samefile(target) for file in articles)
    return False


def open_articles(files: str | Sequence[str], reader: dict[str, Any]) -> "ArticleFile":
    """Read and check the files, whose rows stay at hand until the command ends."""
    from ..io import ArticleFile

    with progress("Reading") as advance:
        articles = ArticleFile(files, progress=advance, **reader)
    context = click.get_current_context()
    if len(articles) > 500 or articles.n_characters > 1_000_000:
        context.meta["is_large"] = True
    return context.with_resource(articles)


@contextmanager
def progress(label: str, total: int | None = None) -> Iterator[Callable[[int], object]]:
    """A bar on standard error, for work that lasts. Gives the function that advances it."""
    from tqdm import tqdm

    # A log file gets a line now and then, where a terminal gets a moving bar.
    pause = 0.2 if sys.stderr.isatty() else 10
    with tqdm(desc=label, total=total, unit=" articles", delay=pause, mininterval=pause) as bar:
        yield bar.update


def announce_compiling(is_large: bool = False) -> None:
    """Say so, once, if a kernel has to be compiled. A small job runs most of them as Python."""
    from numba.core import event

    from .._jit import compiling_only_what_pays

    class Announcer(event.Listener):
        said = False

        def on_start(self, _: event.Event) -> None:
            if not self.said:
                self.said = True
                note("Compiling for this machine. Later runs reuse the code.")

        def on_end(self, _: event.Event) -> None:
            pass

    context = click.get_current_context()
    context.with_resource(event.install_listener("numba:compile", Announcer()))
    if not (is_large or context.meta.get("is_large")):
        context.with_resource(compiling_only_what_pays())


def show(text: str, err: bool = False) -> None:
    """Print a readable result. Articles' control characters must not reach the terminal."""
    encoding = (sys.stderr if err else sys.stdout).encoding or "utf-8"
    text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]", " ", text)
    click.echo(text.encode(encoding, "replace").decode(encoding), err=err)


def note(text: str) -> None:
    """Print a message on standard error."""
    show(text, err=True)
