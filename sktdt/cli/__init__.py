"""The command line: arguments in, files out."""

import click

from ._classify import classify
from ._demo import demo
from ._detect import detect
from ._edit import edit
from ._evaluate import evaluate
from ._frame import PlainGroup
from ._stories import stories
from ._track import track


@click.group(cls=PlainGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="sktdt", message="sktdt %(version)s")
def main() -> None:
    """Find, follow and classify the stories in Japanese news. Start with `sktdt demo`."""


main.add_command(demo)
main.add_command(detect)
main.add_command(track)
main.add_command(stories)
main.add_command(edit)
main.add_command(classify)
main.add_command(evaluate)
