"""The options that the cleartext and the joint commands share."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from hushrules.base.errors import InputError
from hushrules.base.text import notify
from hushrules.examples import EXAMPLES
from hushrules.study.loading import load_study, parse_study
from hushrules.study.settings import Study


def add_study_choice(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--study", type=Path, metavar="FILE", help="the study")
    choice.add_argument(
        "--example", choices=EXAMPLES, help="a bundled study; iris and heart come with their data"
    )
    parser.add_argument(
        "--target", action="append", default=[], metavar="COLUMN",
        help="a column to explain, in place of the study's targets; may be repeated",
    )  # fmt: skip


def add_study_options(parser: argparse.ArgumentParser, data_help: str) -> None:
    parser.add_argument(
        "--data", type=Path, nargs="+", action="extend", default=[], metavar="FILE",
        help=f"{data_help}; without a study, one is drafted from them",
    )  # fmt: skip
    add_study_choice(parser)
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    parser.add_argument("--out", type=Path, metavar="DIR", help="save the result in this folder")
    parser.add_argument(
        "--cost", type=Path, metavar="FILE",
        help="write time, memory and traffic by phase as JSON; party i writes FILE.i",
    )  # fmt: skip


def table_paths(options: argparse.Namespace) -> list[Path]:
    """The files that the options name, or else the bundled example's."""
    paths: list[Path] = options.data
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(
            "--data names a file twice, which would count its rows twice. Name it once."
        )
    if paths or options.study:
        return paths
    if not (bundled := EXAMPLES[options.example or "iris"][1]):
        raise InputError(f"The {options.example} study comes without data. Give it with --data.")
    return list(bundled)


def chosen_study(options: argparse.Namespace, job: str, given: Sequence[Path]) -> Study:
    """The study as `job` reads it: the one named, a draft from the `given` files, or iris."""
    if options.study:
        study = load_study(options.study)
    elif given and not options.example:
        study = drafted_study(given, options.target)
    else:
        study = load_study(EXAMPLES[options.example or "iris"][0])
        if job != "mine":  # each example's label is its last target
            study = study.with_targets(study.targets[-1:])
    return study.with_targets(options.target or study.targets, "--target").read_by(job)


def drafted_study(sources: Sequence[object], targets: Sequence[str]) -> Study:
    from hushrules.drafting.draft import draft_study

    draft = draft_study(sources, keep=tuple(targets))
    for notice in draft.notices:
        notify(notice)
    study = parse_study(draft.text, "the drafted study")
    if len(sources) == 2:
        return replace(study, privacy=replace(study.privacy, min_sites=2))
    return study
