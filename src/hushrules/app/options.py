"""The options that the cleartext and the joint commands share."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from hushrules.base.errors import InputError
from hushrules.base.text import notify
from hushrules.examples import IRIS_STUDY, IRIS_TABLES
from hushrules.study.loading import load_study, parse_study
from hushrules.study.settings import Study


def add_study_options(parser: argparse.ArgumentParser, data_help: str) -> None:
    parser.add_argument(
        "--data", type=Path, nargs="+", action="extend", default=[], metavar="FILE", help=data_help
    )
    parser.add_argument(
        "--study", type=Path, metavar="FILE", help="the study (default: drafted from the files)"
    )
    parser.add_argument(
        "--target", action="append", default=[], metavar="COLUMN",
        help="a column to explain, in place of the study's targets; may be repeated",
    )  # fmt: skip
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--out", type=Path, metavar="DIR", help="save the result in this folder")
    parser.add_argument(
        "--cost", type=Path, metavar="FILE",
        help="write time, memory and traffic by phase as JSON; party i writes FILE.i",
    )  # fmt: skip


def study_and_tables(options: argparse.Namespace) -> tuple[Study, list[Path]]:
    """The study and files that the options name. With neither, the bundled example."""
    paths: list[Path] = options.data
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(
            "--data names a file twice, which would count its rows twice. Name it once."
        )
    if options.study:
        study = load_study(options.study)
    elif paths:
        study = drafted_study(paths, options.target)
    else:
        study, paths = load_study(IRIS_STUDY), list(IRIS_TABLES)
    return study.with_targets(options.target or study.targets, "--target"), paths


def drafted_study(sources: Sequence[object], targets: Sequence[str]) -> Study:
    from hushrules.drafting.draft import draft_study

    draft = draft_study(sources, keep=tuple(targets))
    for notice in draft.notices:
        notify(notice)
    return parse_study(draft.text, "the drafted study")
