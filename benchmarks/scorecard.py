"""The scorecard beside pooled models and each site alone, and what it costs on shares."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from importlib import import_module
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from msgspec.structs import replace
from sklearn import ensemble, linear_model, metrics  # type: ignore[import-untyped]

import hushrules
from benchmarks import rules_tables
from benchmarks.rules_tables import Data
from benchmarks.runs import REPO, markdown
from hushrules.app.applying import decoded
from hushrules.base.arrays import Floats
from hushrules.collaboration.features import labels_of
from hushrules.collaboration.model import Model
from hushrules.collaboration.reference import own_model, sums_reference
from hushrules.examples import HEART_TABLES
from hushrules.study.parts import joined
from hushrules.study.settings import Collaboration, Study
from hushrules.study.table import Table, is_known

SEEDS = range(5)
WAYS = ("Each site alone", "Pooled logistic", "Pooled boosting", "Scorecard")
_REFERENCE = (
    "import sys, hushrules; out, study, *files = sys.argv[1:]; "
    "hushrules.save(hushrules.collaborate(files, study)[0], out)"
)

Metric = Callable[[np.ndarray, Floats], float]


def _for_a_model(study: Study) -> Study:
    study = replace(study, collaboration=Collaboration("scorecard"))
    return study.with_targets(study.target_columns).read_by("collaborate")


def _matrices(study: Study, known: Table, new: Table) -> list[Floats]:
    """Numbers standardised, with NaN for a gap, and categories as 0 and 1."""
    columns: list[list[np.ndarray]] = [[], []]
    for name, column in study.columns.items():
        seen = known.columns[name][is_known(known.columns[name])]
        if name in study.target_columns or not len(seen):
            continue
        for own, values in zip(columns, (known.columns[name], new.columns[name]), strict=True):
            if column.is_number:
                own.append((values - seen.mean()) / (seen.std() or 1))
            else:
                own += [values == code for code in range(len(column.categories))]
    return [np.array(own, float).T for own in columns]


def _chances(model: Model | None, new: Table) -> Floats:
    """Of the label's second value."""
    if not model:
        return np.full(new.rows, 0.5)
    probabilities = model.probabilities(model.table_scores(new))
    return probabilities[:, model.class_codes == 1].sum(axis=1)


def compared(study: Study, tables: Sequence[Table], new: Table, *measures: Metric) -> Floats:
    """For each measure and each of WAYS, the figure on the new rows."""
    study, pooled = _for_a_model(study), joined(tables)
    (rows, new_rows), labels = _matrices(study, pooled, new), labels_of(study, pooled)
    logistic = linear_model.LogisticRegression(max_iter=1000).fit(np.nan_to_num(rows), labels)
    boosting = ensemble.HistGradientBoostingClassifier(random_state=0).fit(rows, labels)
    by_way = [
        [_chances(own_model(study, table), new) for table in tables],
        [logistic.predict_proba(np.nan_to_num(new_rows))[:, 1]],
        [boosting.predict_proba(new_rows)[:, 1]],
        [_chances(sums_reference(study, tables), new)],
    ]
    truth = labels_of(study, new)
    return np.array([[np.mean([f(truth, p) for p in way]) for way in by_way] for f in measures])


def _split(tables: Sequence[Table], seed: int) -> tuple[list[Table], Table]:
    """Each site holds out a third of its rows."""
    random = np.random.default_rng(seed)
    held = [random.permutation(table.rows) < table.rows // 3 for table in tables]
    pairs = list(zip(tables, held, strict=True))
    return [table.take(~own) for table, own in pairs], joined([t.take(own) for t, own in pairs])


def _cells(figures: Floats, places: int = 3) -> list[str]:
    return [f"{figure:.{places}f}" for figure in figures.flat]


def _real_tables(data: Path | None) -> Iterator[tuple[str, Data]]:
    yield from rules_tables.real_tables(data)
    if data:
        hours = pl.read_csv(data / "SeoulBikeData.csv", encoding="cp1252", infer_schema_length=None)
        rented = pl.col("Rented Bike Count")
        hours = hours.with_columns(busy=(rented > rented.median()).cast(int)).drop("Date", rented)
        yield "Seoul bikes", rules_tables.dealt(hours, "busy")


def _untried_tables() -> Iterator[tuple[str, Data]]:
    """No setting of the scorecard was chosen on these. Keep it so."""
    for name, outcome in {"anes96": "vote", "fair": "affairs", "randhie": "mdvis"}.items():
        rows = import_module(f"statsmodels.datasets.{name}").load_pandas().data
        frame = pl.DataFrame({column: rows[column].to_numpy(float) for column in rows})
        frame = frame.rename({"PID": "party"}, strict=False)  # or it would seem to name a person
        frame = frame.with_columns((pl.col(outcome) > 0).cast(int)).drop("logpopul", strict=False)
        yield name, rules_tables.dealt(frame, outcome)


def _real_table(named: Iterator[tuple[str, Data]]) -> str:
    measures, figures = (metrics.roc_auc_score, metrics.brier_score_loss), {}
    for name, (study, tables) in named:
        runs = [compared(study, *_split(tables, seed), *measures) for seed in SEEDS]
        figures[f"{name}, {sum(table.rows for table in tables):,}"] = np.mean(runs, axis=0)
    figures["Mean"] = np.mean([*figures.values()], axis=0)
    return markdown(
        ["Table, rows", *WAYS, "Brier, logistic", "Brier, scorecard"],
        [[name, *_cells(auc), *_cells(brier[[1, 3]])] for name, (auc, brier) in figures.items()],
    )


def unseen_hospitals() -> Floats:
    """For each hospital and each of WAYS, the accuracy of models from the other three."""
    study, tables = rules_tables.heart()

    def accuracy(truth: np.ndarray, chances: Floats) -> float:
        return float(np.mean(truth == (chances > 0.5)))

    others = ([*tables[:place], *tables[place + 1 :]] for place in range(len(tables)))
    return np.vstack(
        [compared(study, *pair, accuracy) for pair in zip(others, tables, strict=True)]
    )


def _hospital_table() -> str:
    percents = 100 * unseen_hospitals()
    names, rows = [site.stem for site in HEART_TABLES], [*percents, percents.mean(axis=0)]
    return markdown(
        ["Unseen hospital", *WAYS],
        [[name, *_cells(row, 1)] for name, row in zip([*names, "Mean"], rows, strict=True)],
    )


def _rare_table(data: Data, new: Table) -> str:
    measures = metrics.average_precision_score, metrics.roc_auc_score
    precision, auc = compared(*data, new, *measures)
    return markdown(
        ["A million rows, 0.3% fraud", *WAYS],
        [["Average precision", *_cells(precision)], ["AUC", *_cells(auc)]],
    )


def _write(data: Data, folder: Path) -> list[Path]:
    """The study, and then each site's table."""
    (study, tables), lines = data, [f"targets = {json.dumps(data[0].target_columns)}"]
    for name, column in study.columns.items():
        lines += [f"[columns.{json.dumps(name)}]", f'type = "{column.type}"']
        lines += [f"values = {json.dumps(column.values)}"] * bool(column.values)
        lines += ["other = true"] * column.other
    folder.mkdir()
    (folder / "study.toml").write_text("\n".join(lines), encoding="utf-8")
    for site, table in enumerate(tables):
        cells = {
            name: decoded(table.columns[name], c.categories) for name, c in study.columns.items()
        }
        pl.DataFrame(cells).write_csv(folder / f"{site}.csv", float_precision=4)
    return [folder / "study.toml", *(folder / f"{site}.csv" for site in range(len(tables)))]


def _seconds(*arguments: object) -> tuple[float, float]:
    """From start to exit, and on the processor."""
    start, before = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, check=True, cwd=REPO
    )
    return time.perf_counter() - start, sum(os.times()[2:4]) - before


def _on_shares(data: Data, new: Table, folder: Path, repeats: int) -> list[str]:
    """A party for each table, beside the reference on the same files."""
    (study, *files), times = _write(data, folder), []
    for turn in range(repeats):
        out = folder / f"out{turn}"
        joint = _seconds(
            "-m", "protocols.collaborate", f"-M{len(files)}", "--study", study, "--data", *files,
            "--out", out, "--cost", out / "cost",
        )  # fmt: skip
        times.append([*joint, *_seconds("-c", _REFERENCE, out / "clear.json", study, *files)])
    wall, processor, clear_wall, clear_processor = map(median, zip(*times, strict=True))
    models = (hushrules.load(out / name) for name in ("model.json", "clear.json"))
    secure, clear = (model.table_scores(new) for model in models if isinstance(model, Model))
    costs = [json.loads(path.read_text())["phases"].values() for path in out.glob("cost.*")]
    return [
        f"{np.mean(secure.argmax(axis=1) == clear.argmax(axis=1)):.2%}",
        f"{100 * np.abs(secure - clear).max():.2g}",
        f"{wall:.1f} / {clear_wall:.1f} = {wall / clear_wall:.1f}",
        f"{processor:.1f} / {clear_processor:.1f}",
        f"{max(sum(phase.get('bytes', 0) for phase in own) for own in costs) / 1e6:.0f}",
    ]


def _cost_table(fraud: Data, new: Table, scratch: Path, data: Path | None, repeats: int) -> str:
    tables = {"Heart": rules_tables.heart()}
    if data:
        tables["Adult"] = rules_tables.dealt(rules_tables.adult(data), "income")
    works = {name: (own, joined(own[1])) for name, own in tables.items()}
    return markdown(
        [
            *("Table", "Same prediction", "Largest gap, points"),
            *("Seconds, joint / clear", "Processor seconds", "MB that a party sends"),
        ],
        [
            [name, *_on_shares(*work, scratch / name, repeats)]
            for name, work in (works | {"A million rows": (fraud, new)}).items()
        ],
    )


def measure(scratch: Path, data: Path | None, repeats: int) -> str:
    fraud, new = rules_tables.fraud(), joined(rules_tables.fraud(seed=1)[1])
    tables = [_real_table(_real_tables(data)), _real_table(_untried_tables())]
    tables += [_hospital_table(), _rare_table(fraud, new)]
    return "\n".join(["## Scorecard\n", *tables, _cost_table(fraud, new, scratch, data, repeats)])
