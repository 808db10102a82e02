"""Where the bundled examples are."""

from pathlib import Path

IRIS_STUDY = Path(__file__).parent / "iris" / "study.toml"
IRIS_TABLES = tuple(IRIS_STUDY.with_name(f"party{number}.csv") for number in (1, 2, 3))
HEART_FOLDER = Path(__file__).parent / "heart"
