"""`python -m protocols.collaborate`: a classifier for every party, from all the parties' rows."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hushrules.base.errors import InputError
from hushrules.base.saving import MODEL_FILE, SCORECARD_FILE, party_model_file, print_result
from hushrules.base.text import notify
from hushrules.collaboration import task
from hushrules.collaboration.statement import PATENT, SHARING, collaboration_disclosure
from hushrules.study.settings import Study
from protocols.running.command import main
from protocols.running.job import Context, Job, Outcome

if TYPE_CHECKING:
    from hushrules.collaboration.summary import Training


class CollaborationJob(Job["Training"]):
    name = "collaborate"
    module = "protocols.collaborate"
    disclosure = staticmethod(collaboration_disclosure)
    rows_elsewhere = task.ROWS_ELSEWHERE
    description = (
        "Train a classifier for every party without pooling their tables. The study's one target "
        "is the label. With only -M3, it runs the bundled iris example."
    )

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

    def file_names(self, labels: Sequence[str]) -> list[str]:
        own = map(party_model_file, labels if len(labels) > 1 else ())
        return [MODEL_FILE, SCORECARD_FILE, *own]

    def check_for_sites(self, study: Study) -> None:
        if study.collaboration.method == "hub":
            raise InputError(
                'method = "hub" sends each terminal messages of its own, so it does not work with '
                "sites that only dial out. Give each table a party, and one more for the hub, or "
                "use the default method."
            )

    def check(self, study: Study, options: argparse.Namespace) -> None:
        task.check_study(study)
        if options.test_connection:
            return
        _check_file_counts(study, options)
        if _hub_options(options):
            from hushrules.collaboration.hub_run import TerminalInputs

            files = options.first_anchors, options.second_anchors
            TerminalInputs.read(study, options.abstraction, files)
        for path in options.held_out:
            from hushrules.collaboration.summary import read_held_out

            for notice in read_held_out(study, path)[1]:
                notify(notice)
            if path.resolve() in map(Path.resolve, options.data):
                notify(f"{path} is also in --data, so the figures on it will be too good.")
        if study.collaboration.method == "hub":
            notify(f"This study trusts its hub: see `hushrules check`. {PATENT}")
        if options.first_anchors or options.second_anchors:
            notify("Keep anchor files secret from the hub. With one, it can rebuild the rows.")

    def value_type(self) -> "type[Training]":
        from hushrules.collaboration.summary import Training

        return Training

    async def run(self, context: Context) -> "Outcome[Training]":
        from protocols.collaboration.run import train_jointly

        return await train_jointly(context)

    def show(self, values: "Sequence[Training]", study: Study, options: argparse.Namespace) -> None:
        from hushrules.collaboration.summary import training_json, training_text

        print_result((training_json if options.json else training_text)(study, values))
        if not any(training.model for training in values):
            return
        if not options.out:
            if not options.json:
                notify("The model was not saved. Give --out DIR to keep it.")
        elif study.collaboration.method == "scorecard":
            notify(
                f"Saved {options.out / MODEL_FILE}, and its page {options.out / SCORECARD_FILE}."
            )
        elif study.collaboration.method == "secure":
            notify(f"Saved {options.out / MODEL_FILE}.")
        else:
            notify(f"Saved under {options.out}. {SHARING['hub']}")


def _hub_options(options: argparse.Namespace) -> bool:
    return bool(options.abstraction or options.first_anchors or options.second_anchors)


def _check_file_counts(study: Study, options: argparse.Namespace) -> None:
    is_hub_method, tables = study.collaboration.method == "hub", len(options.data)
    if options.index is None:
        if len(options.held_out) not in (0, 1, tables):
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


if __name__ == "__main__":
    main(CollaborationJob())
