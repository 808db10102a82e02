"""Who may import what, and who may open values."""

import ast
import re
import sys
from functools import cache
from graphlib import TopologicalSorter

import pytest

import hushrules
import protocols
from harness import REPO, run

# Each package may import its own modules, and those of any earlier line of its side.
LAYERS = [
    ["hushrules.base", "hushrules.examples"],
    ["hushrules.study"],
    ["hushrules.privacy"],
    ["hushrules.statistics", "hushrules.rules", "hushrules.reading"],
    ["hushrules.mining", "hushrules.describing", "hushrules.drafting"],
    ["hushrules.collaboration"],
    ["hushrules.report"],
    ["hushrules.app"],
    ["hushrules.__main__", "protocols.net"],
    ["protocols.shares"],
    ["protocols.running", "protocols.primitives"],
    ["protocols.mining", "protocols.collaboration", "protocols.describing"],
    ["protocols.mine", "protocols.collaborate", "protocols.describe", "protocols.__main__"],
    ["protocols.rehearsal"],
]


@cache
def imports():
    """For each module, what it imports anywhere, even inside a function or for its types alone."""
    paths = {
        ".".join(path.relative_to(root).with_suffix("").parts): path
        for root, package in ((REPO / "src", "hushrules"), (REPO, "protocols"))
        for path in (root / package).rglob("*.py")
    }
    found = {}
    for module, path in paths.items():
        found[module] = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                found[module] |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names = (f"{node.module}.{alias.name}" for alias in node.names)
                found[module] |= {name if name in paths else node.module for name in names}
    return found


def importers(package, *modules):
    return {
        importer
        for importer, names in imports().items()
        if importer.startswith(package)
        and any(f"{name}.".startswith(f"{module}.") for name in names for module in modules)
    }


def package_of(module):
    return ".".join(module.split(".")[:2])


def test_imports_run_one_way():
    level = {package: number for number, layer in enumerate(LAYERS) for package in layer}
    upward = [
        (module, name)
        for module, names in imports().items()
        for name in names & imports().keys()
        if module not in ("hushrules.__init__", "protocols.__init__")
        and package_of(name) != package_of(module)
        and level[package_of(name)] >= level[package_of(module)]
    ]
    assert upward == []


def test_no_imports_form_a_circle():
    order = list(TopologicalSorter(imports()).static_order())
    assert order.index("hushrules.base.errors") < order.index("protocols.mine")


def test_few_modules_lie_loose():
    assert len(list((REPO / "src" / "hushrules").glob("*.py"))) <= 6


def test_hushrules_imports_neither_protocols_nor_mpyc():
    assert importers("hushrules", "protocols", "mpyc") == set()


def test_only_the_shares_package_imports_mpyc():
    assert importers("protocols", "mpyc") == {"protocols.shares.quiet_mpyc"}
    users = importers("protocols", "protocols.shares.quiet_mpyc")
    assert users and all(module.startswith("protocols.shares.") for module in users)
    users = importers(
        "protocols", *(f"protocols.shares.{m}" for m in ("runtime", "openings", "mpc", "engines"))
    )
    assert {module for module in users if ".shares." not in module} == {"protocols.running.session"}


def test_links_and_shares_know_nothing_of_rules_or_rows():
    above = [package for layer in LAYERS[2:8] for package in layer] + ["hushrules.study.table"]
    assert importers("protocols.net", *above) | importers("protocols.shares", *above) == set()


@pytest.mark.parametrize("package", [hushrules, protocols])
def test_dir_shows_the_public_names(package):
    assert dir(package) == sorted(package.__all__)
    assert all(getattr(package, name).__name__ == name for name in dir(package))


def test_nothing_imports_pickle():
    assert importers("hushrules", "pickle") | importers("protocols", "pickle") == set()


def test_one_function_writes_the_ledger():
    calls = {
        path.name: len(re.findall(r"(?:ledger|self)\.record\(", path.read_text()))
        for path in (REPO / "protocols").rglob("*.py")
    }
    assert {name: count for name, count in calls.items() if count} == {"ledger.py": 1}


def test_the_launcher_starts_without_heavy_imports():
    probe = "import sys, protocols.mine; print(*{'numpy', 'polars', 'mpyc'} & sys.modules.keys())"
    assert run(sys.executable, "-c", probe).stdout == "\n"
