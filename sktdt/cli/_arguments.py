"""Options that take several values, which click has no way to declare."""

import os
from collections.abc import Callable
from typing import Any

import click

from ._frame import Command

# No argument can hold this.
_JOINER = "\0"


class _ValuesOption(click.Option):
    pass


def values_option(
    *names: str, apart: bool = False, **settings: Any
) -> Callable[[Command], Command]:
    """An option of a `SpreadingCommand`. With `apart`, each use gives a tuple of its own."""

    def split(_: click.Context, __: click.Parameter, uses: tuple[str, ...]) -> tuple[Any, ...]:
        groups = [tuple(use.split(_JOINER)) for use in uses]
        return tuple(groups) if apart else sum(groups, ())

    return click.option(*names, cls=_ValuesOption, multiple=True, callback=split, **settings)


class SpreadingCommand(click.Command):
    """Gives a `values_option` the arguments up to the next option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        names = {name for p in self.params if isinstance(p, _ValuesOption) for name in p.opts}
        # The input file may come after the values, unless it came first.
        awaits_file = any(isinstance(param, click.Argument) for param in self.params)
        awaits_file &= bool(args) and args[0].startswith("-") and args[0] != "-"
        joined: list[str] = []
        is_open = False
        for argument in args:
            if joined and joined[-1] in names:
                is_open = True
            elif argument.startswith("-") or (awaits_file and os.path.exists(argument)):
                is_open = argument.partition("=")[0] in names
            elif is_open:
                argument = joined.pop() + _JOINER + argument
            joined.append(argument)
        return super().parse_args(ctx, joined)
