"""`python -m protocols.collaborate`: a classifier for every party, from all the parties' rows."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from hushrules.base.errors import InputError
from hushrules.base.saving import MODEL_FILE
from hushrules.base.text import counted, notify
from hushrules.collaboration import task
from hushrules.collaboration.statement import PATENT, SHARING, collaboration_disclosure
from hushrules.examples import IRIS_TABLES
from hushrules.privacy.statement import Disclosure
from hushrules.study.settings import Study
from protocols.running.arguments import party_notice
from protocols.running.command import Job, Outcome, Site, main

if TYPE_CHECKING:
    from hushrules.collaboration.abstraction import Transformer
    from hushrules.collaboration.model import Model
    from hushrules.study.table import Table
    from protocols.shares.party import Party


class _HubInputs(NamedTuple):
    transformer: "Transformer | None" = None
    anchor_files: "Sequence[Table | None]" = (None, None)


class CollaborationJob(Job):
    module = "protocols.collaborate"
    description = (
        "Train a classifier for every party without pooling their tables. The study's one target "
        "is the label. With only -M3, it runs the bundled iris example."
    )
    example_targets = ("class",)

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--held-out", type=Path, nargs="+", action="extend", default=[], metavar="FILE",
            help="rows to measure the joint model on, beside one from this party's rows alone; "
            "in a rehearsal, one file for all or one for each holder",
        )  # fmt: skip
        hub = parser.add_argument_group('terminals, for a study with method = "hub"')
        hub.add_argument(
            "--abstraction", metavar="MODULE:NAME",
            help="import a scikit-learn transformer, to use in place of principal axes",
        )  # fmt: skip
        for which in ("first", "second"):
            hub.add_argument(
                f"--{which}-anchors", type=Path, metavar="FILE",
                help=f"a table to use as the {which} anchors, the same at every terminal",
            )  # fmt: skip

    def file_names(self, parties: Sequence[int]) -> list[str]:
        return [MODEL_FILE, *map(_rehearsal_file, parties if len(parties) > 1 else ())]

    def check(self, study: Study, options: argparse.Namespace) -> None:
        task.check_study(study)
        if options.test_connection:
            return
        _check_file_counts(study, options)
        if _hub_options(options):
            _read_hub_inputs(study, options)
        for path in options.held_out:
            from hushrules.collaboration.summary import read_held_out

            for notice in read_held_out(study, path).notices:
                notify(notice)
            if path.resolve() in map(Path.resolve, options.data):
                notify(f"{path} is also in --data, so accuracy on it will be too high.")
        if study.collaboration.method == "hub":
            notify(f"This study trusts its hub: see `hushrules check`. {PATENT}")
        if options.first_anchors or options.second_anchors:
            notify("Keep anchor files secret from the hub. With one, it can rebuild the rows.")

    def disclosure(self, study: Study) -> Disclosure:
        return collaboration_disclosure(study)

    async def run(self, party: "Party", site: Site) -> Outcome:
        from hushrules.collaboration.features import labelled
        from protocols.collaboration.hub import HubRun
        from protocols.collaboration.secure import train_securely
        from protocols.shares.party import in_background

        study = site.study
        table = await in_background(lambda: labelled(study, site.table))
        if unlabelled := site.table.rows - table.rows:
            party_notice(f"Left out {counted(unlabelled, 'row')} without {task.label_of(study)}.")
        model: Model | None
        if study.collaboration.method == "secure":
            model = await train_securely(party, study, table)
            rows = model.rows
        else:
            run, inputs = HubRun(party, study, table), _HubInputs()
            if site.has_table:
                inputs = await in_background(lambda: _read_hub_inputs(study, site.options))
            rows, model = await run.train(*inputs)
        party.meter.phase("reporting")
        return await in_background(lambda: _outcome(site, rows, model))


def _rehearsal_file(party: int) -> str:
    return f"party{party}/{MODEL_FILE}"


def _hub_options(options: argparse.Namespace) -> bool:
    return bool(options.abstraction or options.first_anchors or options.second_anchors)


def _read_hub_inputs(study: Study, options: argparse.Namespace) -> _HubInputs:
    from hushrules.collaboration.abstraction import find_transformer
    from hushrules.collaboration.hub_method import read_anchors

    files = [read_anchors(study, path) for path in (options.first_anchors, options.second_anchors)]
    return _HubInputs(find_transformer(study, options.abstraction), files)


def _check_file_counts(study: Study, options: argparse.Namespace) -> None:
    is_hub_method, tables = study.collaboration.method == "hub", len(options.data)
    if options.index is None:
        if len(options.held_out) not in (0, 1, tables or len(IRIS_TABLES)):
            raise InputError(
                f"--held-out has {len(options.held_out)} files. Give one for all, or one for "
                "each file in --data, in the same order."
            )
        if is_hub_method:
            task.check_hub_count(options.parties - tables, f"Use -M{tables + 1}.")
    elif len(options.held_out) > 1:
        raise InputError("With -I, --held-out takes this party's one file. Leave out the others.")
    elif is_hub_method and not tables and (_hub_options(options) or options.held_out):
        raise InputError(
            "A party without --data is the hub. It gets no model and must never hold the anchors, "
            "so leave out --held-out, --abstraction and the anchor files, or give --data."
        )


def _outcome(site: Site, rows: int, model: "Model | None") -> Outcome:
    from hushrules.collaboration import summary

    study, options, index = site.study, site.options, site.seat.index
    is_rehearsal, accuracy = options.index is None, None
    if model and options.held_out and (site.has_table or not is_rehearsal):
        path = options.held_out[index if len(options.held_out) > 1 else 0]
        accuracy = summary.measure_accuracy(
            study, model, site.table, summary.read_held_out(study, path)
        )
    if options.json:
        is_last = not is_rehearsal or index == len(site.seat.addresses) - 1
        result = summary.PartyResult(index, accuracy, model)
        printed = summary.json_part(study, rows, result, site.speaks_for_all, is_last)
    elif model:
        printed = summary.heading_text(study, model) if site.speaks_for_all else ""
        printed += summary.accuracy_text(site.seat.name(index), accuracy) if accuracy else ""
    else:
        printed = f"party {index} was the hub, and gets no model\n"
    if not model:
        return Outcome("", printed)
    names = [_rehearsal_file(index)] if is_rehearsal else []
    if not is_rehearsal or (site.speaks_for_all and model.method == "secure"):
        names.append(MODEL_FILE)
    # The parties confirm only their ledgers. Models may differ, if only in their last digits.
    files = dict.fromkeys(names, model.to_json()) if options.out else {}
    notices = [*summary.outlier_notices(model, site.table), _notice(site, model, names)]
    return Outcome("", printed, "\n".join(filter(None, notices)), files)


def _notice(site: Site, model: "Model", names: list[str]) -> str:
    lines = []
    if site.options.out:
        if site.speaks_for_all or model.method == "hub":
            lines.append(f"Saved {site.options.out / names[-1]}.")
    elif site.speaks_for_all and not site.options.json:
        return "The model was not saved. Give --out DIR to keep it."
    if site.speaks_for_all and model.method == "hub":
        lines.append(SHARING["hub"])
    return " ".join(lines)


if __name__ == "__main__":
    main(CollaborationJob())
