"""Options that take several values, which click has no way to declare."""

from pathlib import Path

import click


class SpreadingCommand(click.Command):
    """Reads `--seed 1 2` as `--seed 1 --seed 2`, for each option whose metavar ends in "..."."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spreading = {
            name
            for param in self.params
            if isinstance(param, click.Option) and (param.metavar or "").endswith("...")
            for name in param.opts
        }
        # The input file may come after the values, unless it came first.
        awaits_file = any(isinstance(param, click.Argument) for param in self.params)
        awaits_file &= bool(args) and args[0].startswith("-") and args[0] != "-"
        spread: list[str] = []
        option = None
        for argument in args:
            if spread and spread[-1] in spreading:
                option = spread[-1]
            elif argument.startswith("-") or (awaits_file and Path(argument).exists()):
                name = argument.partition("=")[0]
                option = name if name in spreading else None
            elif option is not None:
                spread.append(option)
            spread.append(argument)
        return super().parse_args(ctx, spread)
