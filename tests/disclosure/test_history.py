"""What one site's history keeps, and what it says of a new run."""

import random
import struct

import pytest
from site_runs import COLUMNS, KNOTTED, WIDER, patients, run_on, study_with

from hushrules.base.errors import InputError
from hushrules.privacy.history import History, Review, review
from hushrules.privacy.row_digest import rows_apart

ROWS = patients(0, 200)


@pytest.fixture
def key(tmp_path):
    (path := tmp_path / "north.key").write_text("a secret\n")
    return path


def test_order_of_rows_columns_and_values_changes_nothing(key):
    turned = {
        name: column | ({"values": column["values"][::-1]} if "values" in column else {})
        for name, column in reversed(COLUMNS.items())
    }
    again = run_on(random.Random(0).sample(ROWS, 200), key, study_with(columns=turned))
    verdict = review(again, [run_on(ROWS, key, id=7)])
    assert (verdict.objection, verdict.same_runs) == ("", [7])


@pytest.mark.parametrize("count", [1, 2, 4, 5, 30])
def test_rows_added_removed_or_changed_are_counted(key, count):
    first = run_on(ROWS, key)
    for rows in (
        ROWS[count:],
        ROWS + patients(1, count),
        ROWS + ROWS[:1] * count,
        [row | {"dose": row["dose"] + 1e-9} for row in ROWS[:count]] + ROWS[count:],
    ):
        second = run_on(rows, key)
        apart = rows_apart(first.table, second.table)
        assert min(count, 5) <= apart <= count
        assert bool(review(second, [first]).objection) == (count < 5)


def test_one_blanked_cell_is_a_change(key):
    blanked = [ROWS[0] | {"ill": None}, *ROWS[1:]]
    assert "fewer than 5" in review(run_on(blanked, key), [run_on(ROWS, key)]).objection


def test_two_rows_that_swap_a_value_have_changed(key):
    one, two, *rest = ROWS
    swapped = [one | {"dose": two["dose"]}, two | {"dose": one["dose"]}, *rest]
    assert "fewer than 5" in review(run_on(swapped, key), [run_on(ROWS, key)]).objection


@pytest.mark.parametrize("withdrawn", [0, 1])
def test_rows_without_an_outcome_do_not_hide_a_withdrawal(key, withdrawn):
    padded = ROWS[withdrawn:] + [row | {"ill": None} for row in patients(1, 20)]
    assert "fewer than 5" in review(run_on(padded, key), [run_on(ROWS, key)]).objection


@pytest.mark.parametrize(
    "targets",
    [(["ill"], ["ill", "smoker"]), (["ill", "smoker"], ["ill", "smoker"]), (["ill"], ["smoker"])],
)
def test_nor_do_rows_that_know_only_another_target(key, targets):
    first, second = (study_with(targets=names) for names in targets)
    history, waiting = [run_on(ROWS, key, first)], [row | {"ill": None} for row in patients(1, 20)]
    assert "fewer than 5" in review(run_on(ROWS[1:] + waiting, key, second), history).objection
    assert not review(run_on(patients(0, 220) + waiting, key, second), history).objection


def test_nor_do_rows_that_lack_a_column_that_is_no_target(key):
    history, undosed = [run_on(ROWS, key)], [row | {"dose": None} for row in patients(1, 20)]
    assert "fewer than 5" in review(run_on(ROWS[1:] + undosed, key), history).objection
    assert not review(run_on(ROWS + undosed, key), history).objection


def test_targets_may_change_but_a_series_of_them_needs_approval(key):
    def on(*targets, approved=""):
        return run_on(ROWS, key, study_with(targets=targets), approved)

    history = [on("ill"), on("smoker")]
    assert not any(review(run, history).objection for run in (*history, on("ill=yes")))
    assert "2 other targets" in review(on("dose"), history).objection
    assert not review(on("dose", approved="a new question"), history).objection


def test_thresholds_may_change_but_a_series_of_them_needs_approval(key):
    def with_least(share, rows=ROWS, approved=""):
        return run_on(rows, key, study_with(mining={"min_proportion": share}), approved)

    history = []
    for share in (0, 0.9, 0.95, 0.9):
        assert not review(with_least(share), history).objection
        history.append(with_least(share))
    assert "a series of thresholds" in review(with_least(0.925), history).objection
    assert not review(with_least(0.925, approved="a stricter protocol"), history).objection
    assert not review(with_least(0.925, patients(0, 260)), history).objection


@pytest.mark.parametrize(("known", "targets"), [(0, ["ill"]), (6, ["ill", "smoker"])])
def test_a_target_that_the_site_hardly_records_does_not_stop_its_next_quarter(key, known, targets):
    rows = ROWS[:known] + [row | {"ill": None} for row in ROWS[known:]]
    study = study_with(targets=targets)
    assert review(run_on(rows, key, study), [run_on(rows[:150], key, study)]) == Review("", "", [])


@pytest.mark.parametrize(
    "changes",
    [
        {"columns": dict(reversed(COLUMNS.items()))},
        {"columns": COLUMNS | {"smoker": {"type": "category", "values": ["yes", "no"]}}},
        {"privacy": {"min_sites": 2}},
        {"privacy": {"digits": 3}},
        {"targets": ["smoker"]},
        {"collaboration": {"method": "hub"}},
    ],
)
def test_whatever_gives_fresh_equations_is_a_new_question_for_a_model_alone(key, changes):
    for job in ("mine", "collaborate"):
        again = run_on(ROWS, key, study_with(**changes), job=job)
        objection = review(again, [run_on(ROWS, key, job=job)]).objection
        assert bool(objection) == (job == "collaborate")


def test_a_model_may_be_repeated_but_not_put_together_from_two_earlier_ones(key):
    def model(label, method):
        study = study_with(targets=[label], collaboration={"method": method})
        return run_on(ROWS, key, study, job="collaborate")

    history = [model("ill", "secure"), model("smoker", "hub")]
    assert not any(review(run, history).objection for run in history)
    assert "The label, the method" in review(model("ill", "hub"), history).objection


def test_blank_rows_do_not_hide_a_withdrawal(key):
    padded = ROWS[1:] + [dict.fromkeys(COLUMNS)] * 20
    assert "fewer than 5" in review(run_on(padded, key), [run_on(ROWS, key)]).objection


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"columns": KNOTTED}, "knots"),
        ({"mining": {"partition": "mean"}}, "knots"),
        ({"columns": WIDER}, "columns"),
        ({"privacy": {"min_rows": 4}}, "min_rows"),
    ],
)
def test_a_new_question_needs_approval_whatever_the_rows(key, changes, reason):
    history, study = [run_on(ROWS, key)], study_with(**changes)
    for rows in (ROWS, ROWS[:100]):
        assert reason in review(run_on(rows, key, study), history).objection
        assert not review(run_on(rows, key, study, "a new question"), history).objection


def test_another_job_on_nearly_the_same_rows_is_a_rerun(key):
    model = run_on(ROWS[1:], key, job="collaborate")
    assert "fewer than 5" in review(model, [run_on(ROWS, key)]).objection


def test_a_study_of_other_things_is_no_rerun(key):
    other = study_with(columns={"a": COLUMNS["dose"], "b": COLUMNS["ill"]}, targets=["b"])
    assert review(run_on([{"a": 1, "b": "no"}], key, other), [run_on(ROWS, key)]) == Review(
        "", "", []
    )


def test_the_file_holds_no_row_and_its_digest_needs_the_key(key):
    history, first = History(key), run_on(ROWS, key)
    history.record(first)
    assert history.runs() == [first]
    stored = history.path.read_bytes() + first.table.buckets
    for dose in (row["dose"] for row in ROWS):
        assert str(dose).encode() not in stored
        assert struct.pack("<d", dose) not in stored
    assert len(run_on(ROWS[:1], key).table.buckets) == len(first.table.buckets)
    key.write_text("another secret")
    assert run_on(ROWS, key).table.buckets != first.table.buckets


def test_a_history_that_an_editor_saved_still_grows(key):
    history, first = History(key), run_on(ROWS, key)
    history.record(first)
    history.path.write_text(history.path.read_text().strip(), encoding="utf-8-sig")
    history.record(first)
    assert history.runs() == [first, first]


@pytest.mark.parametrize(
    "damage",
    [lambda line: line[:300], lambda line: line.replace('"format":1', '"format":2'), "[]{}".format],
)
def test_a_damaged_history_names_the_file_and_the_remedy(key, damage):
    history = History(key)
    history.record(run_on(ROWS, key))
    history.path.write_text(damage(history.path.read_text()))
    with pytest.raises(InputError, match=r"north\.history\.jsonl is damaged.*Restore it"):
        history.runs()


def test_an_unwritable_history_is_an_error(key):
    history = History(key)
    history.path.symlink_to(key.parent / "no such folder" / "history")  # stops root too
    with pytest.raises(InputError, match=r"Cannot write to .*the history beside the key"):
        history.append(b"")


def test_a_whole_study_on_the_same_rows_needs_no_approval(key):
    stated, history = [{"if": [["smoker", "yes"]], "then": ["ill", "yes"]}], []
    for job, changes in 2 * [
        ("describe", {}),
        ("mine", {"mining": {"search": "none"}}),
        ("mine", {}),
        ("mine", {"targets": ["smoker"]}),
        ("mine", {"mining": {"min_coverage": 0.2}}),
        ("collaborate", {}),
    ]:
        run = run_on(ROWS, key, study_with(hypotheses=stated, **changes).read_by(job), job=job)
        assert not review(run, history).objection
        history.append(run)
