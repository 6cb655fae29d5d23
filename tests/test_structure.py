"""The packages keep to each other's public names, and those names are documented."""

import ast
import importlib
import inspect
import pkgutil
import re
from collections import Counter
from importlib.util import resolve_name
from pathlib import Path

import pytest
from numba.extending import is_jitted

import sktdt
from sktdt._interpreter import globals_of

ROOT = Path(sktdt.__file__).parent
TREES = {path: ast.parse(path.read_bytes()) for path in [*ROOT.rglob("*.py"), *ROOT.rglob("*.pyi")]}
PACKAGES = [
    module.name
    for module in pkgutil.iter_modules(sktdt.__path__)
    if module.ispkg and module.name != "cli"
]


def private_imports(tree, package):
    """What code in this package imports of the private modules and names of the others."""
    for node in ast.walk(tree):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        prefix = ""
        if isinstance(node, ast.ImportFrom):
            prefix = resolve_name("." * node.level + (node.module or ""), package) + "."
        for alias in node.names:
            match (prefix + alias.name).split("."):
                case ["sktdt", other, *inner] if [other] != package.split(".")[1:2]:
                    if any(name.startswith("_") for name in inner):
                        yield prefix + alias.name


@pytest.mark.parametrize(
    ("code", "is_private"),
    [
        ("from ..io._dates import parse_dates", True),
        ("from ..io import _dates", True),
        ("def late():\n    import sktdt.io._dates", True),
        ("from sktdt._arrays import _helper", True),
        ("from ..io import parse_dates", False),
        ("from .._arrays import Growing", False),
        ("from sktdt.text._tokens import Tokens", False),
    ],
)
def test_private_imports_are_recognised(code, is_private):
    assert any(private_imports(ast.parse(code), "sktdt.text")) == is_private


def test_no_package_imports_anothers_private_modules():
    found = [
        f"{path.relative_to(ROOT)}: {name}"
        for path, tree in TREES.items()
        for name in private_imports(tree, ".".join(path.parent.relative_to(ROOT.parent).parts))
    ]
    assert not found


def borrowed(tree, package):
    """The names that a module imports from other folders, or computes from those."""
    names = set()
    for node in tree.body:
        if isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            if source.split(".")[0] == "sktdt" and source.split(".")[:2] != package.split(".")[:2]:
                names |= {alias.asname or alias.name for alias in node.names}
        elif isinstance(node, ast.Assign) and names_in(node.value) & (names - {"kernel"}):
            names |= names_in(*node.targets)
    return names


def names_in(*trees):
    return {node.id for tree in trees for node in ast.walk(tree) if isinstance(node, ast.Name)}


def test_borrowed_names_are_recognised():
    code = "from ..text import A\nfrom ._rows import B\nfrom math import e\nC, D = A, 1\nE = B"
    assert borrowed(ast.parse(code), "sktdt.detection") == {"A", "C", "D"}


@pytest.mark.parametrize("package", PACKAGES)
def test_no_kernel_takes_anything_from_another_folder(package):
    """Its cache would outlive a change there."""
    paths = list((ROOT / package).glob("_[!_]*.py"))
    # A name may be handed on by another module of the folder.
    foreign = set().union(*(borrowed(TREES[path], f"sktdt.{package}") for path in paths))
    found = [
        f"{path.name}: {kernel.__name__} takes {name}"
        for path in paths
        for kernel in vars(importlib.import_module(f"sktdt.{package}.{path.stem}")).values()
        if is_jitted(kernel)
        for name in globals_of(kernel).keys() & foreign
    ]
    assert not found


def test_no_two_classes_share_a_name():
    nodes = (node for tree in TREES.values() for node in ast.walk(tree))
    names = Counter(node.name for node in nodes if isinstance(node, ast.ClassDef))
    assert not [name for name, count in names.items() if count > 1]


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("sktdt")


def public_callables(package):
    """The name, docstring and function of each export, constructor and public method."""
    module = importlib.import_module(f"sktdt.{package}")
    for name in module.__all__:
        thing = getattr(module, name)
        if inspect.isfunction(thing):
            yield name, thing.__doc__, thing
        elif inspect.isclass(thing):
            if is_ours(thing.__init__) and "__dataclass_fields__" not in vars(thing):
                yield name, thing.__doc__, thing.__init__
            for member, method in inspect.getmembers(thing, inspect.isroutine):
                if is_ours(method) and not member.startswith("_"):
                    yield f"{name}.{member}", inspect.getdoc(method), method


def gaps(docstring, function):
    """The parameters that the docstring leaves out, and "Returns" if it leaves that out."""
    parts = re.split(r"^(\w[\w ]*)\n-{3,}$", inspect.cleandoc(docstring or ""), flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    entries = re.findall(r"^\S[^:\n]*", sections.get("Parameters", ""), re.MULTILINE)
    described = {"self", *re.findall(r"\w+", " ".join(entries))}
    signature = inspect.signature(function)
    yield from (name for name in signature.parameters if name not in described)
    returns = signature.return_annotation not in (None, "None", signature.empty)
    if returns and not sections.keys() & {"Returns", "Yields"}:
        yield "Returns"


@pytest.mark.parametrize("package", PACKAGES)
def test_public_calls_document_their_parameters_and_results(package):
    found = [
        f"{name}: {', '.join(missing)}"
        for name, docstring, function in public_callables(package)
        if (missing := list(gaps(docstring, function)))
    ]
    assert not found, "\n".join(found)
