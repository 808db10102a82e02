"""Run the benchmarks, and write their tables and plots."""

import argparse
import os
import platform
import tempfile
from importlib import import_module
from pathlib import Path

from hushrules.base.text import notify

# Each is a module here, whose `measure` takes these of the options and of `scratch`.
PARTS = {
    "speed": ("scratch", "out", "repeats", "spu"),
    "peers": ("scratch", "data", "pysubgroup", "repeats"),
    "thesis": ("scratch", "data", "released", "repeats"),
    "sites": ("scratch",),
    "programs": ("scratch", "repeats"),
    "reading": ("scratch",),
    "parts": ("scratch",),
    "describe": ("scratch", "repeats"),
    "hypotheses": ("scratch", "repeats"),
    "disclosure": (),
    "insight": (),
    "rules": ("scratch", "data", "pysubgroup"),
    "scorecard": ("scratch", "data", "repeats"),
    "collaboration": ("out",),
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--out", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    parser.add_argument("--spu", type=Path, metavar="ENV", help="an environment that has spu")
    parser.add_argument(
        "--pysubgroup", type=Path, metavar="ENV", help="an environment that has pysubgroup"
    )
    parser.add_argument(
        "--released", type=Path, metavar="DIR", help="an environment that has commit 2058a71"
    )
    parser.add_argument("--data", type=Path, metavar="DIR", help="a folder with the public tables")
    options = parser.parse_args()
    for name in ("spu", "pysubgroup", "released", "data"):
        if (path := getattr(options, name)) and not path.exists():
            parser.error(f"--{name}: there is no {path}")
    if options.repeats < 1:
        parser.error("--repeats: give 1 or more")
    options.out.mkdir(parents=True, exist_ok=True)

    sections = [
        f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n"
    ]
    for part in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            sections.append(_measure(part, Path(scratch), options))
        (options.out / "results.md").write_text("\n".join(sections), encoding="utf-8")
    print("\n".join(sections))
    notify(f"Wrote results.md and the plots to {options.out}.")


def _measure(part: str, scratch: Path, options: argparse.Namespace) -> str:
    notify(f"Measuring {part}")
    given = vars(options) | {"scratch": scratch}
    return import_module(f"benchmarks.{part}").measure(*(given[name] for name in PARTS[part]))


if __name__ == "__main__":
    main()
