"""Package exports that are imported on first use, since every party pays for each import."""

from collections.abc import Callable, Mapping
from importlib import import_module


def exports(package: str, names_by_module: Mapping[str, list[str]]) -> Callable[[str], object]:
    """A `__getattr__` for `package` that finds these names in its modules."""

    def find(name: str) -> object:
        for module, names in names_by_module.items():
            if name in names:
                return getattr(import_module(f"{package}.{module}"), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find
