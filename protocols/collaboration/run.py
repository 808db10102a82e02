"""One party's part in training a classifier."""

from hushrules.base.saving import MODEL_FILE, SCORECARD_FILE, PrivateText, party_model_file
from hushrules.base.text import counted
from hushrules.collaboration import summary, task
from hushrules.collaboration.features import labelled
from hushrules.collaboration.hub_run import TerminalInputs
from hushrules.collaboration.kernel_model import KernelModel
from hushrules.collaboration.model_file import AnyModel
from hushrules.collaboration.reference import train_on_sums
from hushrules.collaboration.scorecard import Scorecard
from hushrules.collaboration.solver import solve
from hushrules.collaboration.summary import Training
from protocols.collaboration.hub import train_through_hub
from protocols.running.arguments import party_notice
from protocols.running.job import Context, Outcome
from protocols.shares.party import Party


async def train_jointly(context: Context) -> Outcome[Training]:
    study, party, options = context.study, context.party, context.options
    joint = await context.joint.with_tables(lambda site: labelled(study, site.table))
    if unlabelled := context.joint.sites[0].table.rows - joint.sites[0].table.rows:
        party_notice(f"Left out {counted(unlabelled, 'row')} without {task.label_of(study)}.")
    model: AnyModel | None
    if study.collaboration.method != "hub":
        model = await train_on_sums(study, joint, solve, party_notice)
        rows = model.rows
    else:
        assert isinstance(party, Party)
        inputs = TerminalInputs()
        if context.has_table:
            files = options.first_anchors, options.second_anchors
            inputs = await party.locally(
                lambda: TerminalInputs.read(study, options.abstraction, files)
            )
        rows, model = await train_through_hub(party, study, joint, inputs)
    party.meter.phase("reporting")
    return await party.locally(lambda: _outcome(context, rows, model))


def _outcome(context: Context, rows: int, model: AnyModel | None) -> Outcome[Training]:
    study, options, (site,) = context.study, context.options, context.joint.sites
    is_rehearsal, accuracy, files = options.index is None, None, {}
    if model and options.held_out and (context.has_table or not is_rehearsal):
        path = options.held_out[site.index if len(options.held_out) > 1 else 0]
        held_out, _ = summary.read_held_out(study, path)
        accuracy = summary.measure(study, model, site.table, held_out)
    if model and options.out:
        names = [party_model_file(context.label)] if is_rehearsal else []
        if not is_rehearsal or (context.saves_for_all and model.method != "hub"):
            names.append(MODEL_FILE)
        files = dict.fromkeys(names, PrivateText(model.to_json()))
        if isinstance(model, Scorecard) and MODEL_FILE in files:
            from hushrules.report.scorecard_page import scorecard_html

            files = {SCORECARD_FILE: PrivateText(scorecard_html(model))} | files
    if isinstance(model, KernelModel):
        for notice in summary.outlier_notices(model, site.table):
            party_notice(notice)
    # The parties confirm only their ledgers. Models may differ, if only in their last digits.
    return Outcome(
        Training(site.index, context.seat.name(context.seat.index), rows, accuracy, model),
        files={**files},
    )
