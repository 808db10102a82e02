"""What a party says of its model: its accuracy on held-out rows, as text or as JSON."""

import json
from collections.abc import Sequence
from math import sqrt

import msgspec
import numpy as np

from hushrules.base.errors import InputError
from hushrules.base.text import counted, printable
from hushrules.collaboration.features import labelled, value_of, variables_of
from hushrules.collaboration.model import Model
from hushrules.collaboration.reference import own_model
from hushrules.collaboration.task import classes_of, label_of
from hushrules.study.parts import Parts
from hushrules.study.settings import Study
from hushrules.study.table import Table

_NAMES_SHOWN = 12
_CLEAR_LEAD = 0.15  # of the largest; far from all rows the scores are nearly equal, and any may win


class Accuracy(msgspec.Struct, frozen=True):
    rows: int  # held out, with a label
    together: float
    alone: float | None  # None for a party without a labelled row
    alone_rows: int  # that the model from its own rows learnt from


class Training(msgspec.Struct, frozen=True):
    """For this party's eyes only."""

    party: int
    name: str
    rows: int  # at all parties, rounded down as in the model
    held_out: Accuracy | None
    model: Model | None  # the hub gets none


def read_held_out(study: Study, source: object) -> Table:
    from hushrules.reading.reader import read_table

    table = read_table(source, study, by_person=False)
    if not (known := labelled(study, table)).rows:
        raise InputError(
            f"{source}: no held-out row has a value of {label_of(study)}, so there is no accuracy "
            "to measure. Give rows whose label is known."
        )
    return Table(known.columns, table.absent, table.notices)


def measure_accuracy(study: Study, model: Model, own: Parts, held_out: Table) -> Accuracy:
    together = model.accuracy(held_out)
    if alone := own_model(study, own):
        return Accuracy(held_out.rows, together, alone.accuracy(held_out), alone.rows)
    return Accuracy(held_out.rows, together, None, 0)


def heading_text(study: Study, model: Model) -> str:
    """What is true of every party's model."""
    kept = {(feature.column, feature.value) for feature in model.features}
    dropped = [
        column if value is None else f"{column} = {value}"
        for column, value in ((v[0], value_of(study, v)) for v in variables_of(study))
        if (column, value) not in kept
    ]
    rows = counted(model.rows, "row") + (" or more" if study.privacy.min_rows else "")
    lines = [
        f"{model.study}: a classifier for {model.label} from {rows}, by the {model.method} method",
        f"{len(model.classes)} classes, {counted(len(model.features), 'feature')}, "
        f"{counted(len(model.anchors), 'anchor')}",
    ]
    if dropped:
        lines.append(f"Left out as constant, or for too few rows or sites: {_listed(dropped)}")
    if unscored := [name for name in classes_of(study) if name not in model.classes]:
        lines.append(f"Never predicted, for too few rows or sites: {_listed(unscored)}")
    regression = model.regression()
    scores = regression(regression.anchors)
    runner_up, best = np.sort(scores)[:, -2:].T
    leads = best - runner_up
    winners = scores.argmax(axis=1)[leads > _CLEAR_LEAD * leads.max()]
    if losers := [name for place, name in enumerate(model.classes) if place not in winners]:
        lines.append(f"Seldom or never predicted, as no anchor favours it: {_listed(losers)}")
    return "".join(printable(line) + "\n" for line in lines)


def outlier_notices(model: Model, own: Parts) -> list[str]:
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


def accuracy_text(name: str, accuracy: Accuracy) -> str:
    text = f"{name}: accuracy on {counted(accuracy.rows, 'held-out row')} is "
    text += f"{accuracy.together:.1%} together"
    if accuracy.alone is not None:
        text += f", {accuracy.alone:.1%} from {accuracy.alone_rows:,} of its own rows alone"
    return printable(text) + "\n"


def training_text(study: Study, trainings: Sequence[Training]) -> str:
    models = [training.model for training in trainings if training.model]
    text = heading_text(study, models[0]) if models else ""
    for training in trainings:
        if training.held_out:
            text += accuracy_text(training.name, training.held_out)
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
            {"party": t.party, "held_out": t.held_out, "model": t.model} for t in trainings
        ],
    }
    return json.dumps(msgspec.to_builtins(document)) + "\n"
