"""Readable fuzzy rules from tables: everything that needs no other party."""

from typing import TYPE_CHECKING

from hushrules.lazy import exports

if TYPE_CHECKING:
    from hushrules.api import compare, load, mine, predict, save, to_frame
    from hushrules.errors import InputError, JointRunError
    from hushrules.result import Result
    from hushrules.rules import Rule
    from hushrules.study_file import load_study

__version__ = "0.1.0"

__all__ = [
    "InputError",
    "JointRunError",
    "Result",
    "Rule",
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
        "api": ["compare", "load", "mine", "predict", "save", "to_frame"],
        "errors": ["InputError", "JointRunError"],
        "result": ["Result"],
        "rules": ["Rule"],
        "study_file": ["load_study"],
    },
)
