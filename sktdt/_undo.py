"""Updates that are whole or nothing, at a cost that follows the update and not the model."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

Model = TypeVar("Model")
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class _Journal(threading.local):
    # What puts things back, oldest first; None outside an update.
    steps: list[Callable[[], object]] | None = None


_journal = _Journal()


def is_updating() -> bool:
    """Whether this thread is inside a method marked `whole_or_nothing`."""
    return _journal.steps is not None


def on_failure(undo: Callable[..., object], *arguments: Any) -> None:
    """Have `undo(*arguments)` called if the update under way fails.

    Register it before making the change. It must be harmless if the change was never made.
    """
    if _journal.steps is not None:
        _journal.steps.append(partial(undo, *arguments))


def keep_attributes(holder: object) -> None:
    """Have the attributes of `holder` bound as they are now, if the update under way fails."""
    on_failure(_rebind, holder, vars(holder).copy())


def _rebind(holder: object, attributes: dict[str, Any]) -> None:
    holder.__dict__ = attributes


def whole_or_nothing(
    method: Callable[Concatenate[Model, Arguments], Result],
) -> Callable[Concatenate[Model, Arguments], Result]:
    """Make a method undo its changes on any exception, Ctrl-C included.

    The object's attributes are restored, and so is whatever was passed to `on_failure` in this
    thread, as `Growing` arrays do by themselves. Calls nest: when a composition fails, the
    updates that its parts have finished are undone too.
    """

    @wraps(method)
    def update(self: Model, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        outer = _journal.steps
        steps = [] if outer is None else outer
        mark = len(steps)
        try:
            _journal.steps = steps
            keep_attributes(self)
            return method(self, *args, **kwargs)
        except BaseException as error:
            _journal.steps = None
            _roll_back(steps, mark)
            # numba reports a Ctrl-C that comes as a kernel returns as a SystemError.
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__ or cause.__context__
            if cause is not error and isinstance(cause, KeyboardInterrupt):
                raise cause from None
            raise
        finally:
            _journal.steps = outer

    return update


def _roll_back(steps: list[Callable[[], object]], mark: int) -> bool:
    """Undo the steps after `mark`, and tell whether Ctrl-C came meanwhile."""
    interrupted = False
    while len(steps) > mark:
        try:
            steps[-1]()
            steps.pop()
        except KeyboardInterrupt:
            # Ctrl-C must not leave the work half undone; the step is simply repeated.
            interrupted = True
    return interrupted


@contextmanager
def unjournaled() -> Iterator[None]:
    """Keep no record of the updates in the block, which must change only copies."""
    outer = _journal.steps
    try:
        _journal.steps = None
        yield
    finally:
        _journal.steps = outer


@contextmanager
def trial() -> Iterator[None]:
    """Undo, on leaving the block, the updates that were made inside it."""
    outer = _journal.steps
    steps = [] if outer is None else outer
    mark = len(steps)
    try:
        _journal.steps = steps
        yield
    finally:
        try:
            _journal.steps = None
            if _roll_back(steps, mark):
                raise KeyboardInterrupt
        finally:
            _journal.steps = outer
