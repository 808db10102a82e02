"""Which studies and tables a classifier can be trained on. Every check is on public facts."""

from hushrules.base.errors import Refusal
from hushrules.base.text import counted
from hushrules.privacy.rounding import Step
from hushrules.privacy.spread import Spread
from hushrules.study.settings import Study

MAX_FEATURES = 1_000  # a number column is one, and so is each value of a category
MAX_CLASSES = 100
MAX_HUB_ROWS = 8_000  # the hub's regression takes cubic time, and 16 bytes for each pair of rows
MAX_ANCHORS = 5_000  # in each of the hub method's sets
FEW_ROWS = 6  # times min_rows: so few that a scorecard's points must follow from steps alone
ROWS_ELSEWHERE = 10  # outside the largest site, in multiples of `min_rows`
ROWS_PER_ANCHOR = 5
CELLS_PER_NUMBER = 4  # a site must lack this many of the tables' cells for each opened number
CELLS_PER_CLASS_SCORE = 8  # likewise of a class's own cells, since all its rows pull one way
ROWS_PER_ITEM = 3  # of a scorecard; with more items than that, they would spell out the labels
_FEWEST_ROWS = 10


def study_problem(study: Study) -> str | None:
    """Why this study cannot train a classifier, if it cannot."""
    categories = [name for name, column in study.columns.items() if not column.is_number]
    remedy = (
        f"Choose one with --target or the study's targets: {', '.join(categories[:30])}."
        if categories
        else 'Give the label type = "category" in the study, and list its values.'
    )
    if len(study.targets) != 1:
        return (
            "A classifier needs one category column as its label, but the study has "
            f"{counted(len(study.targets), 'target')}. {remedy}"
        )
    label = study.targets[0]
    if label not in categories:
        return f"A classifier needs a category column as its label, not {label}. {remedy}"
    classes = len(study.columns[label].categories)
    if not 2 <= classes <= MAX_CLASSES:
        return (
            f"The label {label} has {counted(classes, 'value')}, and a classifier takes 2 to "
            f"{MAX_CLASSES}. Change its values in the study, or choose another --target."
        )
    names = [member.name for member in study.parties]
    if study.collaboration.hub and study.collaboration.hub not in names:
        return (
            f'collaboration.hub is "{study.collaboration.hub}", which is not among the study\'s '
            "[[parties]]. Give one of their names, or remove the key."
        )
    features = sum(len(column.categories) or 1 for column in study.columns.values()) - classes
    if features > MAX_FEATURES:
        return (
            f"The study has {features:,} features (number columns and category values), and the "
            f"limit is {MAX_FEATURES:,}. Leave out columns, or list fewer values."
        )
    return None


def check_study(study: Study) -> None:
    if problem := study_problem(study):
        raise Refusal(problem)


def label_of(study: Study) -> str:
    return study.targets[0]


def classes_of(study: Study) -> tuple[str, ...]:
    return study.columns[label_of(study)].categories


def rows_needed(study: Study) -> int:
    """The fewest rows with a label: in all, and for the hub method at each terminal."""
    return max(2 * study.privacy.min_rows, _FEWEST_ROWS)


def check_rows(study: Study, rows: Step) -> None:
    if max(rows.low, rows.high - 1) < rows_needed(study):
        raise Refusal(
            f"A classifier needs at least {rows_needed(study):,} rows with a label, and the tables "
            f"have fewer. Bring more rows in which {label_of(study)} is known."
        )


def check_rows_elsewhere(study: Study, elsewhere: int) -> None:
    if elsewhere < (needed := ROWS_ELSEWHERE * study.privacy.min_rows):
        raise Refusal(
            f"A model needs {needed:,} rows outside its largest site, or that site could work out "
            "the others' rows from it. Rows of a class that too few rows or sites have do not "
            "count. Bring more rows to the smaller sites, or merge rare classes."
        )


def check_classes(study: Study, count: int, tables: int) -> None:
    if count >= 2:
        return
    spread = Spread.of(study.privacy, tables)
    need = f"at least {counted(max(spread.needed, 1), 'row')}"
    remedy = f"Bring more rows in which {label_of(study)} is known."
    if spread.needed > spread.cap:
        need += f", counting at most {spread.cap:,} from each site"
        remedy = (
            "Bring more rows or sites. If each class belongs to one site, agree on min_sites = 2 "
            "under [privacy]; the model then describes single sites' rows."
        )
    raise Refusal(
        f"Fewer than two classes of {label_of(study)} have {need}, so there is nothing to tell "
        f"apart. {remedy}"
    )


def check_is_hub_method(study: Study, use: str) -> None:
    if study.collaboration.method != "hub":
        raise Refusal(
            f'Only the hub method {use}. Leave that out, or put method = "hub" under '
            "[collaboration] in the study."
        )


def check_hub_name(study: Study, hub: int) -> None:
    named = study.collaboration.hub
    if named and study.parties and study.parties[hub].name != named:
        raise Refusal(
            f"The study names {named} as the hub, but the party without a table is "
            f"{study.parties[hub].name}. Give --data to every party but {named}."
        )


def check_hub_count(count: int, remedy: str) -> None:
    """With two parties that lack a table, a terminal that forgot its own could become the hub."""
    if count != 1:
        raise Refusal(
            "The hub method needs exactly one party without a table, to be the hub, and this run "
            f"has {count}. {remedy}"
        )


def check_terminal_rows(study: Study, all_have_enough: bool, rows: Step) -> None:
    if not all_have_enough:
        raise Refusal(
            f"The hub method needs at least {rows_needed(study):,} rows of the kept classes at "
            "each terminal, and one has fewer. Bring more, or use another method."
        )
    if rows.low > MAX_HUB_ROWS:
        raise Refusal(
            f"The terminals have more rows with a label than the hub method's limit of "
            f"{MAX_HUB_ROWS:,}. Bring a sample, or use another method, which has no such limit."
        )


def check_features(study: Study, count: int) -> None:
    if not count:
        raise Refusal(
            f"No column can help to predict {label_of(study)}: each is constant, or varies in too "
            f"few rows or at too few sites for min_rows = {study.privacy.min_rows}. "
            "Add columns, rows or sites."
        )
