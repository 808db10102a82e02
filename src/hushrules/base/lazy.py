"""Package exports that are imported on first use, since every party pays for each import."""

from collections.abc import Callable, Mapping
from importlib import import_module


def exports(
    package: str, names_by_module: Mapping[str, list[str]]
) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A `__getattr__` and a `__dir__` for `package`, whose modules have these names."""
    modules = {name: module for module, names in names_by_module.items() for name in names}

    def find(name: str) -> object:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module(f"{package}.{modules[name]}"), name)

    return find, lambda: sorted(modules)
