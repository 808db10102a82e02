"""The `hushrules` command: everything that needs no other party."""

# Polars, Jinja and cryptography are slow to import, so only the commands that use them do.

import argparse
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import msgspec

from hushrules import __version__
from hushrules.app.api import compare, load, mine_sources, read_tables
from hushrules.app.options import add_study_choice, add_study_options, chosen_study, table_paths
from hushrules.base.errors import OUT_OF_MEMORY, HushrulesError, InputError
from hushrules.base.meter import Meter
from hushrules.base.progress import showing_progress
from hushrules.base.saving import (
    RESULT_FILES,
    TABLE_FILES,
    Staging,
    check_folder,
    check_new,
    print_result,
    write_new,
)
from hushrules.base.streams import check_streams, drop_unwritten_notices
from hushrules.base.text import notify, printable
from hushrules.collaboration.scorecard import Scorecard
from hushrules.describing.job import describe_tables
from hushrules.describing.standing import contrasts, standing_text
from hushrules.describing.table_one import TableOne
from hushrules.mining.workload import check_clear_size, too_large
from hushrules.report.files import result_files
from hushrules.report.table_files import table_files, table_html
from hushrules.report.terminal import rules_text, show_result
from hushrules.rules.result import Result, load_result
from hushrules.statistics.site import Site
from hushrules.study.loading import parse_study


def main() -> NoReturn:
    try:
        options = _parser().parse_args()
        check_streams()
        with showing_progress():
            options.command(options)
    except HushrulesError as error:
        notify(str(error))
        sys.exit(error.status)
    except MemoryError:
        notify(OUT_OF_MEMORY)
        sys.exit(InputError.status)
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        drop_unwritten_notices()
    sys.exit(0)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "hushrules",
        description="Prepare a study and use its results. A joint run: python -m protocols.mine",
    )
    parser.add_argument("--version", action="version", version=f"hushrules {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, command: Callable[[Namespace], None]) -> argparse.ArgumentParser:
        summary = command.__doc__
        added = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        added.set_defaults(command=command)
        return added

    add_study_options(add("mine", _mine), "tables or site files, to be pooled")

    add_study_options(add("describe", _describe), "tables or site files, to be pooled")

    init = add("init", _init)
    init.add_argument("files", type=Path, nargs="+", metavar="FILE", help="tables or site files")
    init.add_argument(
        "--min-rows", type=int, default=5, metavar="N",
        help="withhold values that occur in fewer rows (default %(default)s)",
    )  # fmt: skip
    init.add_argument("--out", type=Path, metavar="FILE", help="save the draft in this new file")

    check = add("check", _check)
    add_study_choice(check)
    check.add_argument(
        "--job",
        choices=("mine", "describe", "collaborate"),
        default="mine",
        help="default %(default)s",
    )
    check.add_argument("--data", type=Path, metavar="FILE", help="a table or site file")

    keygen = add("keygen", _keygen)
    keygen.add_argument("name", type=Path, metavar="NAME")
    keygen.add_argument(
        "--days", type=int, default=730, help="how long it is valid (default %(default)s)"
    )

    add("history", _history).add_argument("key", type=Path, metavar="NAME.key")

    compare = add("compare", _compare)
    compare.add_argument("first", type=Path, metavar="FIRST.json")
    compare.add_argument("second", type=Path, metavar="SECOND.json")
    compare.add_argument("--json", action="store_true", help="print the comparison as JSON")
    compare.add_argument(
        "--min-similarity", type=float, metavar="S",
        help="a rule with no like of this similarity is listed (default: the first study's)",
    )  # fmt: skip

    apply = add("apply", _apply)
    apply.add_argument("result", type=Path, metavar="RESULT.json", help="rules.json or model.json")
    apply.add_argument("--data", type=Path, required=True, metavar="FILE", help="the new rows")
    apply.add_argument("--target", metavar="COLUMN", help="what to predict, if there is a choice")
    apply.add_argument(
        "--threshold", metavar="CLASS=P",
        help="with a model, predict this class wherever its probability is at least P",
    )  # fmt: skip
    apply.add_argument(
        "--carry", nargs="+", action="extend", default=[], metavar="COLUMN",
        help="columns to copy into the answers, such as an ID",
    )  # fmt: skip

    report = add("report", _report)
    report.add_argument("result", type=Path, metavar="RESULT.json")
    report.add_argument(
        "--out", type=Path, default=Path("report.html"), metavar="FILE", help="default %(default)s"
    )
    return parser


def _mine(options: Namespace) -> None:
    """Mine rules in the clear, from the files pooled."""
    paths, study = table_paths(options), chosen_study(options, "mine", options.data)
    if not paths:
        raise InputError("Give the tables to mine with --data FILE.")
    check_clear_size(study)
    if options.out:
        check_folder(options.out, reversed(RESULT_FILES))
    meter = Meter()
    result = mine_sources(paths, study, meter)
    if options.out:
        with Staging(options.out) as staging:
            staging.write(result_files(result))
    show_result(result, options.json)
    if options.cost:
        write_new(options.cost, meter.to_json())


def _describe(options: Namespace) -> None:
    """Work out Table 1 in the clear, from the files pooled."""
    paths, study = table_paths(options), chosen_study(options, "describe", options.data)
    if not paths:
        raise InputError("Give the tables to describe with --data FILE.")
    if options.out:
        check_folder(options.out, reversed(TABLE_FILES))
    meter = Meter()
    tables = read_tables(paths, study)
    result = describe_tables(study, tables, meter)
    if options.out:
        with Staging(options.out) as staging:
            staging.write(table_files(result))
    print_result(result.to_json() if options.json else str(result))
    for path, table in zip(paths, tables if len(tables) > 1 else (), strict=False):
        found = contrasts(study, Site(0, table), result)
        notify(f"{printable(str(path))}: {standing_text(found)}")
    if options.cost:
        write_new(options.cost, meter.to_json())


def _init(options: Namespace) -> None:
    """Draft a commented study for these files."""
    from hushrules.drafting.draft import draft_study

    if not 0 <= options.min_rows <= 1_000_000:
        raise InputError(f"--min-rows is {options.min_rows}. Use a value from 0 to 1,000,000.")
    if options.out:
        check_new(options.out)
    draft = draft_study(options.files, min_rows=options.min_rows)
    if options.out:
        write_new(options.out, draft.text)
        notify(f"Wrote {options.out}.")
    else:
        print_result(draft.text)
    for notice in draft.notices:
        notify(notice)
    if problem := too_large(parse_study(draft.text), jointly=False):
        notify(problem)


def _check(options: Namespace) -> None:
    """Show a study's fingerprint, what a run will reveal, and how a file will be read."""
    from hushrules.app.overview import study_overview

    if not (options.study or options.example):
        raise InputError("Give the study to check with --study FILE.")
    study = chosen_study(options, options.job, [])
    print_result(study_overview(study, options.job))
    if options.data:
        from hushrules.reading.description import describe_table

        print_result("\n" + describe_table(options.data, study).rstrip("\n") + "\n")


def _keygen(options: Namespace) -> None:
    """Write a party's key NAME.key and certificate NAME.crt."""
    from hushrules.study.certificates import write_key_pair

    if not 1 <= options.days <= 36_500:
        raise InputError(f"--days is {options.days}. Use a value from 1 to 36,500.")
    key, certificate, digest = write_key_pair(options.name, options.days)
    print_result(
        f"Wrote {printable(str(key))}. It never leaves this machine.\n"
        f"Wrote {printable(str(certificate))}. Send it to the other parties.\n"
        f"Certificate SHA-256: {digest}\n"
    )


def _history(options: Namespace) -> None:
    """List the runs that a key has taken part in with a table, and what was approved."""
    from hushrules.privacy.history import History

    if not options.key.is_file():
        raise InputError(f"There is no key {options.key}. Give the .key file that the runs used.")
    print_result(str(History(options.key)))


def _compare(options: Namespace) -> None:
    """Compare two results' rules."""
    first, second = load_result(options.first), load_result(options.second)
    difference = compare(first, second, min_similarity=options.min_similarity)
    if options.json:
        print_result(msgspec.json.format(msgspec.json.encode(difference)).decode() + "\n")
    else:
        lists = rules_text(f"Only in {options.first}", difference.only_first, first)
        lists += rules_text(f"Only in {options.second}", difference.only_second, second)
        print_result(f"Similarity: {difference.similarity:.3f}\n{lists}")


def _apply(options: Namespace) -> None:
    """Predict a column for new rows, and print the answers as CSV."""
    from hushrules.app.applying import Question, print_answers

    question = Question(options.target, options.threshold, options.carry)
    if isinstance(result := load(options.result), TableOne):
        raise InputError(f"{options.result} predicts nothing. Give a rules.json or model.json.")
    for notice in print_answers(result, options.data, question):
        notify(notice)


def _report(options: Namespace) -> None:
    """Write rules, a scorecard or Table 1 as one page of HTML."""
    from hushrules.report.pages import report_html
    from hushrules.report.scorecard_page import scorecard_html

    result = load(options.result)
    if isinstance(result, Result):
        page = report_html(result)
    elif isinstance(result, Scorecard):
        page = scorecard_html(result)
    elif isinstance(result, TableOne):
        page = table_html(result)
    else:
        raise InputError(
            f"{options.result} is a kernel model, which has no points to show. For a model with a "
            'page, train with method = "scorecard" under [collaboration].'
        )
    path = options.out / "report.html" if options.out.is_dir() else options.out
    write_new(path, page)
    notify(f"Wrote {path}.")
