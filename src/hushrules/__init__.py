"""Readable fuzzy rules from tables: everything that needs no other party."""

from typing import TYPE_CHECKING

from hushrules.base.lazy import exports

if TYPE_CHECKING:
    from hushrules.app.api import (
        collaborate,
        compare,
        describe,
        load,
        mine,
        predict,
        save,
        to_frame,
    )
    from hushrules.base.errors import InputError, JointRunError
    from hushrules.collaboration.model import Model
    from hushrules.describing.table_one import TableOne
    from hushrules.rules.result import Result
    from hushrules.rules.rule import Rule
    from hushrules.study.loading import load_study

__version__ = "0.6.0"

__all__ = [
    "InputError", "JointRunError", "Model", "Result", "Rule", "TableOne", "collaborate", "compare",
    "describe", "load", "load_study", "mine", "predict", "save", "to_frame",
]  # fmt: skip

__getattr__, __dir__ = exports(
    __name__,
    {
        "app.api": [
            "collaborate",
            "compare",
            "describe",
            "load",
            "mine",
            "predict",
            "save",
            "to_frame",
        ],
        "collaboration.model": ["Model"],
        "base.errors": ["InputError", "JointRunError"],
        "describing.table_one": ["TableOne"],
        "rules.result": ["Result"],
        "rules.rule": ["Rule"],
        "study.loading": ["load_study"],
    },
)
