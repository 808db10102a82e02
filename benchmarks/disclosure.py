"""How often each output, and all of them together, pin another site's small cell."""

from benchmarks.pinning import COLUMNS, Job, equal_sites, mining, one_large_site, table_one, trial
from benchmarks.runs import markdown

_TABLES = 400


def measure() -> str:
    outputs: dict[str, list[Job]] = {
        "Table 1": [table_one],
        "Four hypotheses": [mining(stated=True, search="none")],
        "Rules for one target": [mining()],
        "Rules for all five": [mining(range(COLUMNS))],
        "Table 1, the hypotheses and rules for one": [table_one, mining(stated=True)],
    }
    rows = []
    for name, jobs in outputs.items():
        found = (trial(jobs, sites, _TABLES) for sites in (equal_sites, one_large_site))
        rows.append([name, *(f"{alone} ({told}) of {cells:,}" for alone, told, cells in found)])
    heads = ["Besides its own rows, a site has", "Equal sites", "2,000 + 15 + 15 rows"]
    return "\n".join(["## Small cells\n", markdown(heads, rows)])
