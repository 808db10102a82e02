"""The product, installed in a new environment and run from outside the checkout."""

import os
import shutil
import subprocess
import sys

from harness import REPO, run
from test_docs import WITH_OUR_PYTHON, assert_shown, blocks

HEART = ["-M4", "--example", "heart"]


def test_the_readme_command_a_wheel_and_a_git_url(tmp_path):
    clone, elsewhere = tmp_path / "clone", tmp_path / "elsewhere"
    left_out = shutil.ignore_patterns(".*", "build", "dist", "tests", "__pycache__")
    shutil.copytree(REPO, clone, ignore=left_out)
    elsewhere.mkdir()
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init", "-q"], ["add", "."], [*identity, "commit", "-qm", "A copy"]):
        subprocess.run(
            ["git", "-c", "gc.auto=0", "-c", "maintenance.auto=0", *step], cwd=clone, check=True
        )
    plain = os.environ | {"PATH": WITH_OUR_PYTHON["PATH"]}

    (_, command, _), (_, sample, _), *_ = blocks(REPO / "README.md")
    printed = run("bash", "-ec", command, cwd=clone, env=plain).stdout
    assert_shown(sample, printed)

    run(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, clone, env=plain)
    python = clone / ".venv" / "bin" / "python"
    for number, source in enumerate([*tmp_path.glob("*.whl"), f"git+{clone.as_uri()}"]):
        run(python, "-m", "pip", "uninstall", "-qy", "hushrules", env=plain)
        run(python, "-m", "pip", "install", "-q", source, env=plain)
        mined = run(python, "-m", "protocols.mine", *HEART, "--out", number, cwd=elsewhere)
        assert mined.stdout == printed
        iris = run(python, "-m", "protocols.mine", "-M3", cwd=elsewhere).stdout
        assert iris.count(" rows with ") - 2 == 28  # the legend says it twice
    assert sorted(path.parent.name for path in elsewhere.glob("*/report.html")) == ["0", "1"]
    assert run(python.with_name("hushrules"), "mine", cwd=elsewhere).stdout == iris
