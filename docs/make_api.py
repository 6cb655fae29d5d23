"""Write docs/api.md from the docstrings: `python docs/make_api.py`."""

import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path

import sktdt

MODULES = [
    "metrics",
    "model_selection",
    "baselines",
    "datasets",
    "io",
    "archive",
    "persistence",
    "plotting",
    "report",
    "text",
    "detection",
    "phases",
    "hmm",
]


def signature(function) -> str:
    """Names and defaults only: annotations print differently in each Python version."""
    given = inspect.signature(function)
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in given.parameters.values()
        if parameter.name not in ("self", "cls")
    ]
    text = str(given.replace(parameters=parameters, return_annotation=given.empty))
    return re.sub(r"<function \S*?([\w<>]+) at \w+>", r"\1", text)


def markdown(docstring: str) -> str:
    """Prose stays prose, and numpydoc sections keep their layout."""
    summary, *sections = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    parts = [summary.strip()]
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        language = "pycon" if title == "Examples" else "text"
        parts.append(f"**{title}**\n\n```{language}\n{body.rstrip()}\n```")
    return "\n\n".join(parts)


def is_ours(thing) -> bool:
    return (getattr(thing, "__module__", None) or "").startswith("sktdt")


def entry(name: str, thing) -> Iterator[str]:
    yield f"### {name}"
    if not (inspect.isclass(thing) or inspect.isfunction(thing)):
        yield f"`{thing!r}`"
        return
    if not (inspect.isclass(thing) and issubclass(thing, Exception)):
        yield f"`{name}{signature(thing)}`"
    yield markdown(inspect.getdoc(thing))
    for method_name, method in inspect.getmembers(thing, inspect.isroutine):
        own = is_ours(method) and method.__doc__ and not method_name.endswith("et_params")
        if own and inspect.isclass(thing) and not method_name.startswith("_"):
            yield f"#### `{method_name}{signature(method)}`"
            yield markdown(inspect.cleandoc(method.__doc__))


def blocks() -> Iterator[str]:
    yield "# API reference"
    yield "Generated from the docstrings by `python docs/make_api.py`."
    estimators = [name for name in sktdt.__all__ if name[0].isupper()]
    yield "Estimators: " + ", ".join(f"[{name}](#{name.lower()})" for name in estimators) + "."
    yield "Modules: " + ", ".join(f"[{name}](#sktdt{name})" for name in MODULES) + "."
    yield "## sktdt"
    for name in estimators:
        yield from entry(name, getattr(sktdt, name))
    for module_name in MODULES:
        module = importlib.import_module(f"sktdt.{module_name}")
        yield f"## sktdt.{module_name}"
        yield module.__doc__
        for name in sorted(set(module.__all__) - set(estimators)):
            yield from entry(name, getattr(module, name))


def render() -> str:
    return "\n\n".join(blocks()) + "\n"


if __name__ == "__main__":
    Path(__file__).with_name("api.md").write_text(render(), encoding="utf-8")
