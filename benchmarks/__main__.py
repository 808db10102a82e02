"""Run the benchmarks, and write their tables and plots."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from benchmarks import insight, parts, programs, reading, rules, speed
from benchmarks.runs import markdown
from hushrules.base.text import notify

PARTS = ("speed", "programs", "reading", "parts", "insight", "rules", "scorecard", "collaboration")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--out", type=Path, default=Path("build/benchmarks"), metavar="DIR")
    parser.add_argument("--repeats", type=int, default=3, help="runs to take the median of")
    parser.add_argument("--spu", type=Path, metavar="ENV", help="an environment that has spu")
    parser.add_argument(
        "--pysubgroup", type=Path, metavar="ENV", help="an environment that has pysubgroup"
    )
    parser.add_argument("--data", type=Path, metavar="DIR", help="a folder with the public tables")
    options = parser.parse_args()
    for name in ("spu", "pysubgroup", "data"):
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
    if part == "speed":
        return speed.measure(scratch, options.out, options.repeats, options.spu)
    if part == "programs":
        return programs.measure(scratch, options.repeats)
    if part == "parts":
        return parts.measure(scratch)
    if part == "insight":
        return insight.measure()
    if part == "rules":
        return rules.measure(scratch, options.data, options.pysubgroup)
    if part == "scorecard":
        from benchmarks import scorecard

        return scorecard.measure(scratch, options.data, options.repeats)
    if part == "collaboration":
        from benchmarks import collaboration

        hospitals = "\n" + collaboration.measure_heart()
        return "## Collaboration\n\n" + collaboration.measure(options.out) + hospitals
    return "## Reading\n\n" + markdown(
        [
            "Rows × 14",
            "File, MB",
            "Ours, s",
            "Bare polars, s",
            "Ratio",
            "Ours, MB",
            "Bare polars, MB",
        ],
        [
            [f"{r['rows']:,}", f"{r['file_mb']:.0f}"]
            + [f"{r[key]:.2f}" for key in ("read_table_seconds", "polars_seconds", "ratio")]
            + [f"{r[key]:.0f}" for key in ("read_table_peak_mb", "polars_peak_mb")]
            for r in reading.measure(scratch, [speed.MILLION, 10 * speed.MILLION])
        ],
    )


if __name__ == "__main__":
    main()
