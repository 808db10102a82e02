"""Readable fuzzy rules from tables: everything that needs no other party."""

from typing import TYPE_CHECKING

from hushrules.lazy import exports

if TYPE_CHECKING:
    from hushrules.api import collaborate, compare, load, mine, predict, save, to_frame
    from hushrules.collaboration.model import Model
    from hushrules.errors import InputError, JointRunError
    from hushrules.result import Result
    from hushrules.rules import Rule
    from hushrules.study_file import load_study

__version__ = "0.1.0"

__all__ = [
    "InputError",
    "JointRunError",
    "Model",
    "Result",
    "Rule",
    "collaborate",
    "compare",
    "load",
    "load_study",
    "mine",
    "predict",
    "save",
    "to_frame",
]

__getattr__ = exports(
    __name__,
    {
        "api": ["collaborate", "compare", "load", "mine", "predict", "save", "to_frame"],
        "collaboration.model": ["Model"],
        "errors": ["InputError", "JointRunError"],
        "result": ["Result"],
        "rules": ["Rule"],
        "study_file": ["load_study"],
    },
)
