"""The kernel methods on scikit-learn's digits, and every method on the heart hospitals."""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from msgspec.structs import replace
from numpy.typing import NDArray
from sklearn.datasets import load_digits  # type: ignore[import-untyped]

import hushrules
from benchmarks.runs import markdown
from hushrules.base.arrays import Floats
from hushrules.collaboration import hub_method, reference, summary
from hushrules.collaboration.abstraction import draw_abstraction
from hushrules.collaboration.features import labels_of, of_classes
from hushrules.collaboration.hub_run import HubRun, Post
from hushrules.collaboration.kernel import fit_ridge
from hushrules.collaboration.plan import make_plan
from hushrules.examples import HEART_STUDY, HEART_TABLES
from hushrules.reading.reader import read_table
from hushrules.statistics.clear import finish
from hushrules.statistics.joint import Joint
from hushrules.study.loading import load_study, parse_study
from hushrules.study.settings import Collaboration, Study
from hushrules.study.table import Table

SEEDS = range(5)
PARTIES = range(1, 11)
ROWS_EACH = 100
WAYS = ("Own rows only", "Pooled", "Ordinary collaboration", "Hub method", "Secure method")
ORDERS = ("Rows at random", "Rows sorted by label")
_JOINT_ROWS = 1200
_REFERENCE = "import sys, hushrules; hushrules.collaborate(sys.argv[2:], sys.argv[1])"


def digits_study(seed: int = 0) -> str:
    pixel = 'type = "number"\nrange = [0, 16]\n'
    pixels = "".join(f"[columns.pixel{place}]\n{pixel}" for place in range(64))
    return (
        f'name = "digits"\ntargets = ["digit"]\n[collaboration]\nmethod = "secure"\nridge = 0.01\n'
        "standardise = false\n"
        f'seed = {seed}\n{pixels}[columns.digit]\ntype = "category"\nvalues = {list(range(10))}\n'
    )


def shuffled_digits(seed: int) -> pl.DataFrame:
    pixels, digits = load_digits(return_X_y=True)
    frame = pl.DataFrame(pixels, [f"pixel{place}" for place in range(64)], orient="row")
    return frame.with_columns(digit=digits)[np.random.default_rng(seed).permutation(len(digits))]


def accuracies(seed: int, parties: int, sorted_by_label: bool) -> list[float]:
    """For each of WAYS, the parties' mean accuracy on the 797 digits that no party ever gets."""
    # Sorted, most classes are at one party, and the default min_sites would leave them out.
    study = parse_study(digits_study(seed) + "[privacy]\nmin_sites = 2\n" * sorted_by_label)
    digits = read_table(shuffled_digits(seed), study)
    held_out = digits.take(slice(max(PARTIES) * ROWS_EACH, None))
    rows = np.arange(parties * ROWS_EACH)
    if sorted_by_label:
        rows = np.argsort(labels_of(study, digits)[rows], kind="stable")
    tables = [digits.take(own) for own in np.split(rows, parties)]
    *alone, pooled = (
        model.accuracy(held_out)
        for table in (*tables, digits.take(rows))
        if (model := reference.own_model(study, table))
    )
    through_hub = _through_hub(study, tables, held_out, np.random.default_rng(seed))
    secure = reference.sums_reference(study, tables).accuracy(held_out)
    return [float(np.mean(alone)), pooled, *through_hub, secure]


def _through_hub(
    study: Study, tables: Sequence[Table], held_out: Table, random: np.random.Generator
) -> tuple[float, float]:
    """Ordinary collaboration, which keeps the abstractions, and the hub method after it."""
    joint = Joint.pooled(tables)
    space, kept, *_ = finish(make_plan(study, joint))
    tables = [of_classes(study, table, kept) for table in tables]
    encoded = [space.encode(table) for table in tables]
    run = HubRun(study, joint, Post(), lambda: random)
    steps = (run.share_first_anchors, run.share_second_anchors)
    anchors = hub_method.Anchors(*(finish(step(space, dict(enumerate(encoded)))) for step in steps))
    abstractions, submissions = [], []
    for rows, table in zip(encoded, tables, strict=True):
        labels = labels_of(study, table)
        abstractions.append(draw_abstraction(space, rows, labels, None, random))
        submissions.append(hub_method.abstract(abstractions[-1], rows, labels, anchors, random))
    hub = hub_method.fit_hub(study, submissions)
    new_rows = space.encode(held_out)
    ordinary = [hub.scores(i, abstraction(new_rows)) for i, abstraction in enumerate(abstractions)]
    # The terminals' regressions have the same anchors, so one solve does for all.
    scores = np.hstack([hub.scores(i, own.second) for i, own in enumerate(submissions)])
    regression = fit_ridge(anchors.second, scores, space.gamma, study.collaboration.ridge)

    def accuracy(by_terminal: Sequence[Floats]) -> float:
        return float(np.mean(np.argmax(by_terminal, axis=2) == labels_of(study, held_out)))

    return accuracy(ordinary), accuracy(np.hsplit(regression(new_rows), len(tables)))


def _patent_figure(folder: Path) -> str:
    percents = 100 * np.array(
        [
            [
                np.mean([accuracies(seed, count, order) for seed in SEEDS], axis=0)
                for count in PARTIES
            ]
            for order in (False, True)
        ]
    )
    _plot(percents, folder / "collaboration.png")
    return markdown(
        ["Parties", *WAYS],
        [
            [f"{count}{note}", *(f"{value:.1f}" for value in percents[order, count - 1])]
            for order, note in enumerate(("", ", sorted by label"))
            for count in ((3, 10) if order else (1, 2, 3, 5, 7, 10))
        ],
    )


def _plot(percents: NDArray[np.float64], path: Path) -> None:
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    for axes, title, by_count in zip(figure.subplots(1, 2), ORDERS, percents, strict=True):
        for way, marker, values in zip(WAYS, "vsx^o", by_count.T, strict=True):
            axes.plot(PARTIES, values, marker=marker, label=way)
        axes.set(title=title, xlabel=f"Parties of {ROWS_EACH} rows", xticks=PARTIES)
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("Accuracy on held-out digits (%)")
    figure.axes[0].legend()
    figure.savefig(path, dpi=100)


def _timed(*arguments: object) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(done.stderr)
    return time.perf_counter() - start, done.stdout


def _three_processes(scratch: Path) -> str:
    digits, study = shuffled_digits(0), scratch / "digits.toml"
    study.write_text(digits_study(), encoding="utf-8")
    files = [scratch / f"digits{party}.csv" for party in range(3)]
    for part, file in zip(digits[:_JOINT_ROWS].iter_slices(_JOINT_ROWS // 3), files, strict=True):
        part.write_csv(file)
    seconds, _ = _timed(
        "-m", "protocols.collaborate", "-M3", "--study", study, "--data", *files,
        "--out", scratch / "out", "--cost", scratch / "cost",
    )  # fmt: skip
    clear_seconds, _ = _timed("-c", _REFERENCE, study, *files)
    secure, clear = (
        hushrules.load(scratch / "out/model.json"),
        hushrules.collaborate(files, study)[0],
    )
    held_out = digits[_JOINT_ROWS:]
    same = secure.predict(held_out) == clear.predict(held_out)
    gap = np.abs(secure.class_scores(held_out) - clear.class_scores(held_out)).max()
    costs = [json.loads((scratch / f"cost.{party}").read_text()) for party in range(3)]

    def most(what: str, phases: Iterable[str]) -> Any:
        return max(sum(cost["phases"][name].get(what, 0) for name in phases) for cost in costs)

    phases = list(costs[0]["phases"])
    overall = [
        ["Held-out predictions that agree with the reference", f"{same.sum()} of {len(same)}"],
        ["Largest difference in a score", f"{gap:.1e}"],
        ["Accuracy, secure", f"{secure.score(held_out):.1%}"],
        ["Accuracy, reference", f"{clear.score(held_out):.1%}"],
        ["Most that a party sends", f"{most('bytes', phases) / 1e6:.1f} MB"],
        ["Time from start to exit, secure", f"{seconds:.1f} s"],
        ["Time from start to exit, reference", f"{clear_seconds:.1f} s"],
    ]
    by_phase = [
        [
            phase,
            f"{most('microseconds', [phase]) / 1e6:.2f}",
            f"{most('bytes', [phase]) / 1e6:.1f}",
            f"{most('comparisons', [phase]):,}",
        ]
        for phase in phases
    ]
    return (
        markdown([f"Three processes, {_JOINT_ROWS:,} digits", "Measured"], overall)
        + "\n"
        + markdown(["Phase", "Seconds", "MB sent", "Comparisons"], by_phase)
    )


def measure(folder: Path) -> str:
    """Markdown tables. Writes collaboration.png into `folder`."""
    with tempfile.TemporaryDirectory() as scratch:
        tables = [_three_processes(Path(scratch)), _patent_figure(folder), _heart_table()]
    return "\n".join(["## Collaboration\n", *tables])


def _heart_table() -> str:
    """In the clear: each hospital on a third of its rows, and on all of them if it stays out."""
    held_out, rows = np.mean([_held_out(seed) for seed in SEEDS], axis=0), []
    for place, site in enumerate(HEART_TABLES):
        others = [other for other in HEART_TABLES if other != site]
        unseen = hushrules.collaborate(others, _heart_study("secure"))[0].score(site)
        rows.append([site.stem, *(f"{100 * value:.1f}" for value in (*held_out[place], unseen))])
    ways = ["Majority class", "Scorecard, alone", "Scorecard", "Secure", "Hub", "Secure, unseen"]
    return markdown(["Hospital", *ways], rows)


def _heart_study(method: str) -> Study:
    study = replace(load_study(HEART_STUDY), collaboration=Collaboration(method))
    return study.read_by("collaborate")


def _held_out(seed: int) -> list[list[float]]:
    study, rows = _heart_study("scorecard"), []
    with tempfile.TemporaryDirectory() as scratch:
        kept, held_out = split_heart(Path(scratch), seed)
        tables = [read_table(path, study) for path in kept]
        card = reference.sums_reference(study, tables)
        kernels = [
            hushrules.collaborate(kept, _heart_study(m), seed=seed) for m in ("secure", "hub")
        ]
        for own, path, *models in zip(tables, held_out, *kernels, strict=True):
            figures = summary.measure(study, card, own, read_table(path, study)).figures
            accuracies = [figures[way].accuracy for way in ("majority", "alone", "together")]
            rows.append([*accuracies, *(model.score(path) for model in models)])
    return rows


def split_heart(folder: Path, seed: int) -> tuple[list[Path], list[Path]]:
    """The hospitals' site files for two thirds of their rows, and for the other third."""
    random = np.random.default_rng(seed)
    kept, held_out = (
        shutil.copytree(HEART_STUDY.parent, folder / part) for part in ("kept", "held-out")
    )
    for source in sorted(HEART_STUDY.parent.glob("processed.*.data")):
        lines = random.permutation(source.read_text().split())
        (held_out / source.name).write_text("\n".join(lines[: len(lines) // 3]))
        (kept / source.name).write_text("\n".join(lines[len(lines) // 3 :]))
    names = [site.name for site in HEART_TABLES]
    return [kept / name for name in names], [held_out / name for name in names]
