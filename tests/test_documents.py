"""Study, site and result files that are extreme or in another encoding, and files that we save."""

import json
import stat
import tracemalloc

import pytest

import hushrules
from harness import HUSHRULES, run
from hushrules import InputError
from hushrules.base.limits import MAX_SETTINGS_BYTES
from hushrules.examples import IRIS_STUDY, IRIS_TABLES
from hushrules.study.loading import load_study, parse_study

EXTREMES = {
    "nested lists": ("a = " + "[" * 5000 + "]" * 5000, "nested too deeply"),
    "nested tables": ("a = " + "{b = " * 900 + "1" + "}" * 900, "nested too deeply"),
    "long key": ("\n" + "a." * 20_000 + "a = 1", "line 2: a key has too many parts"),
    "long heading": ("[[" + '"a.\\"" . \'b\'\t.' * 9000 + "a]]", "too many parts"),
    "long inline key": ("a = {b = 1, " + "1." * 20_000 + "a = 1}", "too many parts"),
    "400 digits": ("[mining]\nmin_lift = " + "9" * 400, "mining.min_lift: a number is past"),
    "negative in a list": (
        f"[columns.x]\nvalues = [1, -{'9' * 400}]",
        "columns.x.values: a number",
    ),
    "9,000 digits": ("header = " + "9" * 9000, "a number is past"),
    "hexadecimal": ("format = 0x" + "f" * 9000, "format: a number is past"),
    "a table by mistake": ("1,2\n" * (MAX_SETTINGS_BYTES // 4 + 1), "over the limit"),
}


@pytest.mark.parametrize("name", EXTREMES)
@pytest.mark.parametrize(
    "read", [load_study, lambda site: hushrules.mine(site, IRIS_STUDY)], ids=["study", "site"]
)
def test_extreme_toml_is_refused_in_little_memory(name, read, tmp_path):
    text, phrase = EXTREMES[name]
    (tmp_path / "file.toml").write_text(text)
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=phrase):
            read(tmp_path / "file.toml")
        assert tracemalloc.get_traced_memory()[1] < 50_000_000
    finally:
        tracemalloc.stop()


def test_many_dots_in_names_values_and_lists_are_not_a_long_key():
    code, knots = ".".join("1" * 50), [index + 0.5 for index in range(50)]
    study = parse_study(
        f'# {code}\n[columns."{code}"]\ntype = "category"\nvalues = ["{code}", \'2.{code}\']\n'
        f'[columns.x]\ntype = "number"\nknots = {knots}\nlabels = {list(map(str, knots))}'
    )
    assert study.columns[code].values == (code, f"2.{code}")


@pytest.fixture(scope="module")
def result():
    return hushrules.mine(list(IRIS_TABLES), IRIS_STUDY)


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        ({"targets": []}, "settings.targets must name"),
        ({"targets": ["class", "colour"]}, "settings.targets must name"),
        ({"mining": {"max_conditions": 10**400}}, "max_conditions: a number is past"),
    ],
)
def test_a_result_with_impossible_settings_is_refused(result, change, phrase, tmp_path):
    document = json.loads(result.to_json())
    document["settings"] |= change
    (tmp_path / "rules.json").write_text(json.dumps(document))
    done = run(*HUSHRULES, "apply", tmp_path / "rules.json", "--data", IRIS_TABLES[0], status=2)
    assert phrase in done.stderr


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-8"])
def test_files_as_powershell_and_notepad_write_them_read_the_same(result, encoding, tmp_path):
    def saved(name, text):
        (tmp_path / name).write_text("\ufeff" + text, encoding, newline="\r\n")
        return tmp_path / name

    text = IRIS_STUDY.read_text("utf-8").replace("setosa", "sétosa 花")
    assert load_study(saved("study.toml", text)) == parse_study(text)
    site = saved("site.toml", f"path = '{IRIS_TABLES[0]}'\n")
    assert hushrules.mine([site, *IRIS_TABLES[1:]], IRIS_STUDY) == result
    assert hushrules.load(saved("rules.json", result.to_json())) == result


def test_a_study_in_a_code_page_is_named(tmp_path):
    (tmp_path / "study.toml").write_text('name = "Zürich"', "cp1252")
    with pytest.raises(InputError, match="Save it again as UTF-8"):
        load_study(tmp_path / "study.toml")


def test_init_saves_utf8_and_never_overwrites(tmp_path):
    (tmp_path / "a.csv").write_text("größe,y\n" + "groß,花\nklein,b\n" * 9, "utf-8")
    init, study = [*HUSHRULES, "init", tmp_path / "a.csv"], tmp_path / "study.toml"
    assert run(*init, "--out", study).stdout == ""
    assert study.read_bytes() == run(*init, encoding="utf-8").stdout.encode()
    assert "groß" in load_study(study).columns["größe"].values
    study.write_text("edited")
    assert "exists" in run(*init, "no-such.csv", "--out", study, status=2).stderr
    assert study.read_text() == "edited"
    assert "Cannot write" in run(*init, "--out", tmp_path / "no" / "study.toml", status=2).stderr


def test_a_hub_method_model_is_private_under_any_name(tmp_path):
    study = parse_study(IRIS_STUDY.read_text("utf-8") + '[collaboration]\nmethod = "hub"\n')
    model = hushrules.collaborate(list(IRIS_TABLES), study, target="class", seed=0)[0]
    (tmp_path / "old.txt").touch(0o644)
    for name in ("mine.json", "rules.json", "old.txt"):
        hushrules.save(model, tmp_path / name, overwrite=name == "old.txt")
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
