"""The examples in the README and the docs, run as they are printed."""

import re
import shlex
import sys
from pathlib import Path

import pytest

from harness import ENVIRONMENT, REPO, free_base_port, heart_folder, run, run_together
from hushrules.study.loading import parse_study
from hushrules.study.settings import Study

PAGES = [REPO / "README.md", *sorted((REPO / "docs").glob("*.md"))]
WITH_OUR_PYTHON = ENVIRONMENT | {"PATH": f"{Path(sys.executable).parent}:{ENVIRONMENT['PATH']}"}


def blocks(page):
    """Each fenced block's language, code, and the line of prose before it."""
    pattern = r"([^\n]*)\n\n```(\w+)\n(.*?)^```"
    found = re.findall(pattern, page.read_text(), re.DOTALL | re.MULTILINE)
    return [(language, code, before) for before, language, code in found]


def assert_shown(sample, printed):
    assert set(sample.splitlines()) - {"..."} <= set(printed.splitlines())


def run_examples(page, folder):
    (folder / "src").symlink_to(REPO / "src")
    printed, script = None, ""
    for language, code, before in blocks(page):
        if language == "text" and printed is not None and before in ("", "```"):
            assert_shown(code, printed)
        printed = None
        if name := re.search(r"Save it as `(.+)`:$", before):
            (folder / name[1]).write_text(code)
        elif language == "python":
            script += code
            run(sys.executable, "-c", code if "import" in code else script, cwd=folder)
        elif language == "sh" and "venv" not in code:  # test_packaging and CI run those
            printed = run("bash", "-ec", code, cwd=folder, env=WITH_OUR_PYTHON).stdout


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if {"sh", "python"} & {block[0] for block in blocks(page)}],
    ids=lambda page: page.name,
)
def test_examples_run(page, tmp_path):
    run_examples(page, tmp_path)


def test_the_study_page_shows_the_defaults():
    ((_, code, _),) = blocks(REPO / "docs" / "study.md")
    study = parse_study(code)
    assert study == Study(name="heart", targets=("disease",), columns=study.columns)


def test_the_deployment_walk_through(tmp_path):
    page, base = REPO / "docs" / "deployment.md", free_base_port()
    run_examples(page, heart_folder(tmp_path))
    ports = iter(range(base, base + 4))
    for language, code, _ in blocks(page):
        if language == "toml":
            local = re.sub(r"\w+\.example\.org:11365", lambda _: f"127.0.0.1:{next(ports)}", code)
            with (tmp_path / "study.toml").open("a") as study:
                study.write(local)
        elif language == "text":
            commands = map(shlex.split, code.splitlines())
            for done in run_together(commands, cwd=tmp_path, env=WITH_OUR_PYTHON):
                assert done.returncode == 0, done.stderr
    assert (tmp_path / "result" / "rules.json").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (path or page.name)
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
