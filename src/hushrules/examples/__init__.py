"""The bundled studies and their tables."""

from pathlib import Path

IRIS_STUDY = Path(__file__).parent / "iris" / "study.toml"
IRIS_TABLES = tuple(IRIS_STUDY.with_name(f"party{number}.csv") for number in (1, 2, 3))
HEART_STUDY = Path(__file__).parent / "heart" / "study.toml"
HEART_TABLES = tuple(
    HEART_STUDY.with_name(f"{site}.toml") for site in ("cleveland", "hungary", "switzerland", "va")
)
EXAMPLES = {
    "iris": (IRIS_STUDY, IRIS_TABLES),
    "heart": (HEART_STUDY, HEART_TABLES),
    "bank": (Path(__file__).parent / "bank" / "study.toml", ()),
}
