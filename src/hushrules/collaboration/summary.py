"""What a party says of its model, and how it does on held-out rows, as text or as JSON."""

import json
from collections.abc import Sequence
from math import sqrt

import msgspec
import numpy as np

from hushrules.base.errors import InputError
from hushrules.base.text import counted, joined_lines
from hushrules.collaboration import evaluation
from hushrules.collaboration.evaluation import Figures
from hushrules.collaboration.features import labelled, value_of, variables_of
from hushrules.collaboration.kernel_model import KernelModel
from hushrules.collaboration.model_file import AnyModel
from hushrules.collaboration.reference import own_model
from hushrules.collaboration.scorecard import Scorecard
from hushrules.collaboration.task import classes_of, label_of
from hushrules.rules.phrases import term_text
from hushrules.study.parts import Parts
from hushrules.study.settings import Study
from hushrules.study.table import Table

_NAMES_SHOWN = 12
_ITEMS_SHOWN = 8
_CLEAR_LEAD = 0.15  # of the largest; far from all rows the scores are nearly equal, and any may win


class HeldOut(msgspec.Struct, frozen=True):
    rows: int  # with a label
    together: float  # the accuracy, as is the next
    alone: float | None  # None for a party whose own rows give no model
    alone_rows: int  # that the model from its own rows learnt from
    remarks: tuple[str, ...]
    figures: dict[str, Figures]  # "together", "alone" and "majority"


class Training(msgspec.Struct, frozen=True):
    """For this party's eyes only."""

    party: int
    name: str
    rows: int  # at all parties, rounded down as in the model
    held_out: HeldOut | None
    model: AnyModel | None  # the hub gets none


def read_held_out(study: Study, source: object) -> tuple[Parts, tuple[str, ...]]:
    """Its rows that have a label, and the reader's notices."""
    from hushrules.reading.reader import read

    table = read(source, study, by_person=False).table
    if not (known := labelled(study, table)).rows:
        raise InputError(
            f"{source}: no held-out row has a value of {label_of(study)}, so there is no accuracy "
            "to measure. Give rows whose label is known."
        )
    return known, table.notices


def measure(study: Study, model: AnyModel, own: Parts, held_out: Parts) -> HeldOut:
    tally = evaluation.tally_rows(model, held_out)
    figures = {"together": evaluation.figures(tally)}
    if alone := own_model(study, own):
        own_tally = evaluation.tally_rows(alone, held_out)._replace(shown=tally.shown)
        figures["alone"] = evaluation.figures(own_tally)
    return HeldOut(
        held_out.rows,
        figures["together"].accuracy,
        figures["alone"].accuracy if alone else None,
        alone.rows if alone else 0,
        tuple(tally.remarks()),
        figures | {"majority": evaluation.majority_figures(tally)},
    )


def heading_text(study: Study, model: AnyModel) -> str:
    """What is true of every party's model."""
    rows = counted(model.rows, "row") + (" or more" if study.privacy.min_rows else "")
    lines = [
        f"{model.study}: a classifier for {model.label} from {rows}, by the {model.method} method"
    ]
    size, *others = (
        _scorecard_lines(model) if isinstance(model, Scorecard) else _kernel_lines(study, model)
    )
    lines.append(f"{len(model.classes)} classes, {size}")
    if model.cohort:
        lines.append(f"Cohort: {'; '.join(model.cohort)}")
    if unscored := [name for name in classes_of(study) if name not in model.classes]:
        lines.append(f"Never predicted, for too few rows or sites: {_listed(unscored)}")
    return joined_lines(lines + others)


def _scorecard_lines(card: Scorecard) -> list[str]:
    rules = len(card.rules)
    lines = [f"{counted(len(card.items) - rules, 'term')}, {counted(rules, 'rule')}"]
    if unscored := card.unscored():
        reasons = "as constant, as a repeat, or for too few rows or sites"
        reasons += ", or for room" * bool(card.crowded_out)
        lines.append(f"Left out {reasons}: {_listed(unscored)}")
    if card.crowded_out:
        lines.append(
            f"{card.crowded_out:,} more terms and rules did not fit the limit on a model's size."
        )
    lines.append("Most telling, in points out of 100:")
    for item, place in card.most_telling()[:_ITEMS_SHOWN]:
        outcome = term_text((card.label, card.classes[place]), card.terms)
        lines.append(
            f"{card.points_text(item.points[place]):>9} for {outcome} if {card.text(item)}"
        )
    return lines


def _kernel_lines(study: Study, model: KernelModel) -> list[str]:
    kept = {(feature.column, feature.value) for feature in model.features}
    dropped = [
        column if value is None else f"{column} = {value}"
        for column, value in ((v[0], value_of(study, v)) for v in variables_of(study))
        if (column, value) not in kept
    ]
    lines = [f"{counted(len(model.features), 'feature')}, {counted(len(model.anchors), 'anchor')}"]
    if dropped:
        lines.append(f"Left out as constant, or for too few rows or sites: {_listed(dropped)}")
    regression = model.regression()
    scores = regression(regression.anchors)
    runner_up, best = np.sort(scores)[:, -2:].T
    leads = best - runner_up
    winners = scores.argmax(axis=1)[leads > _CLEAR_LEAD * leads.max()]
    if losers := [name for place, name in enumerate(model.classes) if place not in winners]:
        lines.append(f"Seldom or never predicted, as no anchor favours it: {_listed(losers)}")
    return lines


def outlier_notices(model: KernelModel, own: Parts) -> list[str]:
    """For this site alone: a value that is half of a column's variance flattens all the others."""
    numbers, rows = [feature for feature in model.features if feature.value is None], model.rows

    def far_out(part: Table) -> list[int]:
        reach = sqrt(rows / 2)
        return [
            int((abs(part.columns[f.column] - f.mean) > f.scale * reach).sum()) for f in numbers
        ]

    return [
        f"One value of {feature.column} here lies so far out that it sets the column's scale, "
        "which spoils the model. If it is a mistake or a code for missing, mend it and run again."
        for feature, count in zip(numbers, own.total(far_out), strict=True)
        if count
    ]


def _listed(names: list[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more:,} more" if more > 0 else "")


def held_out_text(name: str, held_out: HeldOut) -> str:
    names = {
        "together": "together",
        "alone": f"alone, on its {counted(held_out.alone_rows, 'row')}",
        "majority": "majority class",
    }
    lines = [f"{name}, on {counted(held_out.rows, 'held-out row')}:"]
    lines += evaluation.figures_table({names[key]: of for key, of in held_out.figures.items()})
    return "\n" + joined_lines([*lines, *held_out.remarks])


def training_text(study: Study, trainings: Sequence[Training]) -> str:
    models = [training.model for training in trainings if training.model]
    text = heading_text(study, models[0]) if models else ""
    for training in trainings:
        if training.held_out:
            text += held_out_text(training.name, training.held_out)
        elif not training.model:
            text += f"party {training.party} was the hub, and gets no model\n"
    return text


def training_json(study: Study, trainings: Sequence[Training]) -> str:
    document = {
        "study": study.name,
        "method": study.collaboration.method,
        "label": label_of(study),
        "rows": trainings[0].rows,
        "parties": [
            {"party": t.party, "held_out": t.held_out, "model": t.model and t.model.to_document()}
            for t in trainings
        ],
    }
    return json.dumps(msgspec.to_builtins(document)) + "\n"
