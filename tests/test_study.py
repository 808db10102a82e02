"""The study file: errors that name the key, the fingerprint, and what it says a run costs."""

import re
import unicodedata

import pytest

from harness import HUSHRULES, MINE, free_base_port, run, run_together
from hushrules import InputError, load_study
from hushrules.examples import IRIS_STUDY, IRIS_TABLES
from hushrules.mining.workload import too_large
from hushrules.privacy.statement import mining_disclosure
from hushrules.study.loading import parse_study

COLUMNS = '[columns.age]\ntype = "number"\n[columns.sex]\ntype = "category"\nvalues = ["f", "m"]\n'
THESIS = '[mining]\nsearch = "thesis"\n'
TESTED = {"search", "marks"}


def member(name, address="host:1"):
    return f'[[parties]]\nname = "{name}"\naddress = "{address}"\ncertificate = "{name}.crt"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[mining]\nmin_proportion = 50", "mining.min_proportion has 50. Use a value from 0 to 1"),
        ("[mining]\nmin_coverage = nan", "mining.min_coverage has nan"),
        ("[mining]\nmin_coverage = 1e-300", "mining.min_coverage has over 18 decimals"),
        ("[mining]\nmin_lifts = 2", "unknown key mining.min_lifts. Did you mean min_lift?"),
        ("[mining]\nweights = [1, 0]", "mining.weights: expected a list of length 3"),
        ("[mining]\nmax_conditions = 2.5", "mining.max_conditions: expected a whole number"),
        ('[mining]\npartition = "median"', 'mining.partition is "median". Use "quantile" or'),
        ('[privacy]\nreveal = "all"', 'privacy.reveal is "all"'),
        ("[privacy]\nmin_rows = -1", "privacy.min_rows has -1"),
        ("[inference]\nweights = [2, 0, 0]", "inference.weights has 2"),
        ('[mining]\nadjust = ["agee"]', "Did you mean age?"),
        ('[mining]\nadjust = ["age"]', "leaves under two columns"),
        (THESIS + 'adjust = ["age"]', 'adjust needs search = "tested"'),
        (
            'targets = ["x"]\n[mining]\nadjust = ["x"]\n[columns.x]\ntype = "number"',
            "x is held fixed",
        ),
        ('targets = ["sex=x"]', 'sex has no value "x"'),
        ("[privacy]\nmin_sites = 1", "privacy.min_sites has 1"),
        ("format = 2", "this release reads format = 1"),
        ('format = "1"', "format: expected a whole number"),
        ("colour = 1", "unknown key colour"),
        ("name = ", "not valid TOML"),
        ('targets = ["sexx"]', 'targets: there is no column "sexx". Did you mean sex?'),
        ("targets = []", "targets is empty"),
        ('[columns.x]\ntype = "time"', 'columns.x.type is "time"'),
        ("[columns.x]\nvalues = [1]", "columns.x: add `type`"),
        ('[columns.x]\ntype = "category"', "columns.x.values is missing"),
        ('[columns.x]\ntype = "category"\nvalues = ["A", "a"]', '"A" and "a" are the same'),
        ('[columns.x]\ntype = "category"\nvalues = ["Other"]\nother = true', "other = true adds"),
        ('[columns.x]\ntype = "number"\nvalues = [1]', "columns.x.values does not apply"),
        ('[columns.x]\ntype = "number"\nknots = [2, 1]', "columns.x.knots must list"),
        ('[columns.x]\ntype = "number"\nknots = [1, inf]', "columns.x.knots must list"),
        ('[columns.x]\ntype = "number"\nknots = [1, 2, 3, 4]', "columns.x.labels must list"),
        ('[columns.AGE]\ntype = "number"', '"AGE" and "age" are the same'),
        (f'[columns.x]\ntype = "category"\nvalues = {list(range(4000))}', "the limit is 4,000"),
        (member("a") + member("b"), "Add a party that holds no data"),
        (member("a", "x") + member("b", "h:2") + member("c", "h:3"), "parties[0].address"),
        (member("a") + member("b", "h:2") + member("c", "h:3"), "parties[0].certificate"),
    ],
    ids=lambda text: text[:40],
)
def test_errors_name_the_key(text, message):
    with pytest.raises(InputError) as raised:
        parse_study(f"{text}\n{COLUMNS}")
    assert message in str(raised.value)


def test_the_fingerprint_covers_meaning_and_not_spelling(tmp_path):
    fingerprint = parse_study(COLUMNS).fingerprint()
    respelled = '\ufeff# A note\ntargets = ["SEX", "age"]\n[mining]\nmin_lift = 1.0\n' + COLUMNS
    (tmp_path / "study.toml").write_bytes(respelled.replace("\n", "\r\n").encode())
    assert load_study(tmp_path / "study.toml").fingerprint() == fingerprint
    others = [
        COLUMNS.replace('"f", "m"', '"m", "f"'),
        COLUMNS[COLUMNS.index("[columns.sex]") :] + '[columns.age]\ntype = "number"\n',
        "[privacy]\nmin_rows = 6\n" + COLUMNS,
        'targets = ["sex"]\n' + COLUMNS,
    ]
    assert len({fingerprint, *(parse_study(text).fingerprint() for text in others)}) == 5


@pytest.mark.parametrize(
    ("settings", "extra_kinds", "phrase"),
    [
        ("", TESTED, "10th, 50th and 90th percentile"),
        ('[mining]\npartition = "range"\n', TESTED, "minimum and maximum"),
        (
            THESIS + '[privacy]\nreveal = "decisions"\n',
            {"coverage", "order", "winners"},
            "wins each step",
        ),
        (
            '[mining]\nabsent_columns = "infer"\n',
            TESTED | {"columns", "means", "inference"},
            "one party",
        ),
    ],
)
def test_the_statement_lists_what_the_ledger_allows(settings, extra_kinds, phrase, tmp_path):
    (tmp_path / "study.toml").write_text(settings + COLUMNS)
    study = load_study(tmp_path / "study.toml").read_by("mine")
    printed = " ".join(run(*HUSHRULES, "check", "--study", tmp_path / "study.toml").stdout.split())
    openings = mining_disclosure(study).openings
    assert (
        openings.keys()
        == {"holders", "gate", "rows", "units", "spread", "knots", "rules"} | extra_kinds
    )
    for text in (*openings.values(), phrase, study.fingerprint(), "2 of 3", "3 of 5", "cheats"):
        assert text in printed


def test_a_study_with_its_own_knots_opens_none():
    study = parse_study(COLUMNS.replace('"number"', '"number"\nknots = [1, 2]'))
    assert "knots" not in mining_disclosure(study).openings


def test_a_study_too_large_for_its_mode_is_refused_with_settings_that_fit(tmp_path):
    columns = "".join(f'[columns.c{i}]\ntype = "number"\n' for i in range(56))
    (tmp_path / "study.toml").write_text(THESIS + columns)
    # The tables do not exist: the refusal comes before anything is read.
    done = run(*MINE, "-M3", "--study", "study.toml", "--data", "a", "b", status=2, cwd=tmp_path)
    for remedy in (
        "the first 50 would fit",
        "max_conditions = 2 would fit",
        'reveal = "decisions"',
    ):
        assert remedy in done.stderr

    def fits(settings):
        return too_large(parse_study(f'mining.search = "thesis"\n{settings}\n{columns}')) is None

    assert fits("mining.max_conditions = 2") and fits('privacy.reveal = "decisions"')
    assert fits(f"targets = {[f'c{i}' for i in range(50)]}")
    assert not fits(f"targets = {[f'c{i}' for i in range(51)]}")


def test_a_jobs_fingerprint_covers_only_what_it_reads():
    def fingerprints(settings, columns=COLUMNS):
        study = parse_study(f'targets = ["sex"]\n{settings}\n{columns}')
        return [study.read_by(job).fingerprint() for job in ("mine", "collaborate")]

    def changed(*arguments):
        return [a != b for a, b in zip(fingerprints(*arguments), fingerprints(""), strict=True)]

    assert changed("[mining]\nmin_lift = 2") == [True, False]
    assert changed("", COLUMNS.replace('"number"', '"number"\nknots = [1, 2]')) == [True, True]
    assert changed("[mining]\nmax_conditions = 2") == [True, True]
    assert changed("[collaboration]\nridge = 2") == [False, False]
    kernel = '[collaboration]\nmethod = "secure"\n'
    assert changed(kernel) == [False, True]
    assert fingerprints(kernel + "ridge = 2")[1] != fingerprints(kernel)[1]
    assert fingerprints(kernel + "[mining]\nwidth = 2")[1] == fingerprints(kernel)[1]
    assert changed("[privacy]\nmin_rows = 9") == [True, True]
    assert changed("[inference]\nmin_coverage = 0.1") == [False, False]
    assert changed("[collaboration]\ndimensions = 3") == [False, False]


def test_parties_whose_studies_differ_in_unread_settings_and_unicode_form_agree(tmp_path):
    base, commands = free_base_port(), []
    for party, form in enumerate(("NFC", "NFD", "NFC")):
        text = IRIS_STUDY.read_text() + f"[collaboration]\nseed = {party}\n"
        table = IRIS_TABLES[party].read_text()
        for name, content in ((f"{party}.toml", text), (f"{party}.csv", table)):
            content = content.replace("setosa", "sétosa")
            content = re.sub(r"(?<=columns.)sepal_width", '"sepal_width"', content)
            content = content.replace("sepal_w", "sépal_w")
            (tmp_path / name).write_text(unicodedata.normalize(form, content))
        files = ["--study", f"{party}.toml", "--data", f"{party}.csv"]
        commands.append([*MINE, "-M3", f"-I{party}", "-B", base, *files])
    for done in run_together(commands, cwd=tmp_path):
        assert done.stdout.startswith("iris: 28 rules"), done.stderr


def test_check_prints_the_statement_of_the_job_asked_about():
    mine, collaborate = (
        run(*HUSHRULES, "check", "--example", "heart", *job).stdout
        for job in ([], ["--job", "collaborate"])
    )
    assert "protocols.mine" in mine and "protocols.collaborate" not in mine
    assert "protocols.collaborate" in collaborate and "protocols.mine" not in collaborate


def test_a_target_may_name_one_value_and_a_column_of_that_name_wins():
    study = parse_study(COLUMNS + '[columns."sex=f"]\ntype = "number"\n')
    named = study.with_targets(["Sex = M", "age=large", "sex=f=small"])
    assert named.targets == ("age=large", "sex=m", "sex=f=small")
    assert named.target_columns == ["age", "sex", "sex=f"]
    assert study.with_targets(["sex=f"]).target_columns == ["sex=f"]
    assert study.with_targets(["sex=m", "sex"]).targets == ("sex",)
    assert study.with_targets(["sex=m"]).read_by("collaborate").targets == ("sex",)


def test_each_search_has_its_own_default_thresholds():
    tested, thesis = (parse_study(text + COLUMNS).mining for text in ("", THESIS))
    assert (tested.search, tested.min_proportion, tested.min_coverage) == ("tested", 0, 0.05)
    assert (thesis.min_proportion, thesis.min_coverage) == (0.5, 0.5)
