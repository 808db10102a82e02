"""Who may import what, and who may open values."""

import ast
import sys

from harness import REPO, run


def imports_in(folder):
    """For each source file, the modules that it imports anywhere."""
    found = {}
    for path in (REPO / folder).rglob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text())))
        names = {a.name for node in nodes if isinstance(node, ast.Import) for a in node.names}
        found[path] = names | {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    assert found
    return found


def importers(folder, *modules):
    return {
        path.relative_to(REPO).as_posix()
        for path, names in imports_in(folder).items()
        if any(f"{name}.".startswith(f"{module}.") for name in names for module in modules)
    }


def test_hushrules_imports_neither_protocols_nor_mpyc():
    assert importers("src", "protocols", "mpyc") == set()


def test_only_the_engine_imports_mpyc():
    assert importers("protocols", "mpyc") == {"protocols.shares/quiet_mpyc.py"}
    users = importers("protocols", "protocols.shares.quiet_mpyc", "protocols.shares.runtime")
    assert users and all(path.startswith("protocols.shares/") for path in users)


def test_nothing_imports_pickle():
    assert importers("src", "pickle") | importers("protocols", "pickle") == set()


def test_one_function_writes_the_ledger():
    writers = [
        p.name for p in (REPO / "protocols").rglob("*.py") if "ledger.record(" in p.read_text()
    ]
    assert writers == ["runtime.py"]


def test_the_launcher_starts_without_heavy_imports():
    probe = "import sys, protocols.mine; print(*{'numpy', 'polars', 'mpyc'} & sys.modules.keys())"
    assert run(sys.executable, "-c", probe).stdout == "\n"
