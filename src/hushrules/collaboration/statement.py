"""What each method of collaboration may open or send, for the ledger and the privacy statement."""

from hushrules.collaboration.task import FEW_ROWS, ROWS_ELSEWHERE
from hushrules.privacy.statement import (
    Disclosure,
    common_caveats,
    evening_sentence,
    first_openings,
    term_openings,
    units_opening,
)
from hushrules.study.settings import Study

PATENT = "The hub method is patented in Japan (JP7792688B2). Check whether you need a licence."

# Written into each model, so that the advice travels with the file.
SHARING = {
    "scorecard": (
        "The points are learnt from everyone's rows, and a knot can be one row's value. Pass it on "
        "only as all the parties have agreed."
    ),
    "secure": (
        "The anchors come from no one's rows, but the weights are learnt from everyone's, and can "
        "show that an unusual person's row was used, and its label. Pass it on only as all the "
        "parties have agreed."
    ),
    "hub": (
        "A model holds the second anchors. Unless they came from a file, they are noisy mixtures "
        "of every terminal's rows, from which category values can be read back exactly, and the "
        "model gives their labels. Treat it as personal data, keep it among the terminals, and "
        "never give it to the hub."
    ),
    "alone": "The anchors are this party's own rows. Treat this file as the table itself.",
}

_MODEL_CAVEAT = (
    "A model says something about the rows that it learnt from. Someone who has a person's row "
    "may be able to tell that it was used, and its label, the more so for an unusual row, a small "
    "study or a rare class. No noise is added to prevent this."
)
_EXTREME_CAVEAT = "One extreme value can show through its column's mean and deviation."
_SIZE_CAVEAT = (
    "The limits on the model's size come from trials at rebuilding rows, and are no proof. They "
    "count rows and columns, not what those hold: if the other sites' rows take few distinct "
    "forms, or a site already knows most of them, the scores tell it more about the rest."
)
_RERUN_CAVEAT = (
    "Another label, method or setting, and another order of columns or values, give new scores "
    "for the same rows, so a site's history objects to them. Repeating a run can show that "
    "a score is nearly a tie between two steps, as the arithmetic on shares is not exact."
)


def collaboration_disclosure(study: Study) -> Disclosure:
    if study.collaboration.method == "hub":
        return _hub_disclosure(study)
    if study.collaboration.method == "scorecard":
        return _scorecard_disclosure(study)
    points = f"up to {study.collaboration.anchors} random points that come from no one's rows"
    openings, caveats = _plan_openings(study), [_MODEL_CAVEAT, *_scale_caveats(study)]
    if fewest := study.privacy.min_rows:
        openings["rows elsewhere"] += (
            " Also whether the fewest rows of one class that a site lacks limit the model's size "
            f"and, if so, that number in steps of {fewest:,} or more, but not which class or site."
        )
        scores = (
            f"The model: at {points}, how far each class's score is above the last class's, "
            "rounded to 1/32. There is at most one point for every five rows outside the largest "
            "site, and one opened score for every four of those rows' cells. Nor is there more "
            "than one point for every eight cells of those fewest rows of one class."
        )
        caveats += [_SIZE_CAVEAT, _RERUN_CAVEAT]
    else:
        scores = f"The model: a score for each class at {points}."
        caveats.append("The scores can be enough for a large site to rebuild the others' rows.")
    scores += " The scores show roughly how common each class is."
    return Disclosure(openings | {"scores": scores}, [*caveats, *common_caveats(study)])


def _scorecard_disclosure(study: Study) -> Disclosure:
    fewest = study.privacy.min_rows
    openings = _footing_openings(study) | term_openings(study)
    if study.mining.search != "none":
        openings["search"] = (
            "Each condition that wins a step of the tested search for a class, and the order of "
            "those finds. No figure of a rule is opened, nor why any other candidate lost."
        )
    caveats = [_MODEL_CAVEAT]
    if fewest:
        openings["features"] = (
            f"For each term and each rule, whether it is kept. It needs {_spread(study)}, and as "
            "many that do not meet it. Then whether it differs from every larger one in about as "
            "many rows, and a rare value from every larger rare one both ways, but not which it "
            "repeats. For each column, whether under "
            f"{FEW_ROWS * fewest:,} rows meet none of its commoner terms, counted in whole steps "
            "at each site."
        )
        openings["counts"] = (
            "How many rows meet each term and rule that fits, and how many have each class, "
            f"rounded down to steps of {fewest:,} rows or more. {evening_sentence(study)}"
        )
        openings["points"] = (
            "The model: points for each term and rule, in steps that it takes about "
            f"{fewest:,} of its rows to cross. They are worked out from how many of its rows have "
            f"each class, which stays secret and is first rounded to steps of {fewest:,}. A "
            "category's counts enter only as they were opened. "
            "There is at most one term or rule for every three rows outside the largest site, and "
            "one opened number for every four of those rows' cells."
        )
        caveats += [
            "Which rules are found depends on exact sums. So do the points, but only for how the "
            "terms of different columns, or of one number, go together, whatever the label.",
            "If one known person is the only row elsewhere that has one value and not another, the "
            "edge of a step can fall between their cases, and show that person's label. If two "
            "columns differ in just that person, so can which of them a rule names.",
            _SIZE_CAVEAT,
            _RERUN_CAVEAT,
        ]
    else:
        openings["features"] = "For each term and each rule, whether some rows meet it but not all."
        openings["counts"] = "Exactly how many rows meet each term and rule, and have each class."
        openings["points"] = "The model: points for each term and rule, to three decimal places."
        caveats.append("The points can give a single row's label.")
    openings["sharpness"] = (
        "Which of six factors suits the points, by how much of those same counts they explain."
    )
    return Disclosure(openings, [*caveats, *common_caveats(study)])


def _scale_caveats(study: Study) -> list[str]:
    if not study.privacy.min_rows:
        return [
            "In a study of up to about a thousand rows, the means give the exact count of every "
            f"category's values. {_EXTREME_CAVEAT}"
        ]
    return [
        "The rounded counts of a category's kept values show roughly how many rows have another "
        "value or none. In a small study, the mean of a column of whole numbers that is not lumpy "
        f"can give their exact sum. {_EXTREME_CAVEAT}"
    ]


def _spread(study: Study) -> str:
    fewest = study.privacy.min_rows
    rows = (study.privacy.min_sites - 1) * fewest
    margin = f" (and, rounded down, {fewest:,} more than any one site has)"
    return f"{rows:,} rows, counting at most {fewest:,} from each site" + margin * (rows > fewest)


def _footing_openings(study: Study) -> dict[str, str]:
    openings = first_openings(study, "rows that have a label, of a class that is kept")
    if not (elsewhere := ROWS_ELSEWHERE * study.privacy.min_rows):
        return openings | {"classes": "Which classes occur at all."} | units_opening(study)
    openings["gate"] += f" A model also needs {elsewhere:,} usable rows outside its largest site."
    openings["classes"] = (
        f"For each class, whether it is kept. It needs {_spread(study)}. Rows of the other classes "
        "take no further part. But a site that has fewer than "
        f"{study.privacy.min_rows:,} such rows and rows without a label keeps them in the total, "
        "the counts and any knots, which would otherwise differ from Table 1's by just those rows. "
        "More such rows leave each count in whole steps."
    )
    openings["rows elsewhere"] = (
        f"The number of rows outside the largest site, rounded down to steps of {elsewhere:,} "
        "or more. With the total, that gives the largest site's size as roughly, and a site "
        "can often tell whether it is the largest."
    )
    return openings | units_opening(study)


def _plan_openings(study: Study) -> dict[str, str]:
    openings, spread = _footing_openings(study), _spread(study)
    if not (fewest := study.privacy.min_rows):
        return openings | {
            "features": "For each number column, whether any value is known.",
            "deviations": (
                "The joint standard deviation of each number column and each value of a category, "
                "to three significant digits, or that it is constant."
            ),
            "means": (
                "The joint mean of each that is not constant, to the last digit of its deviation. "
                "No covariance is opened."
            ),
        }
    return openings | {
        "features": (
            "For each number column and each value of a category, whether it is kept. A value "
            f"needs {spread}, and as many without it. A number column needs as many that differ "
            f"from their site's commonest value, and {2 * fewest:,} known values. For each kept "
            "number column, whether it is lumpy: a third or more of its values are their site's "
            "commonest."
        ),
        "counts": (
            "How many rows have each kept value of a category, and how many values of each lumpy "
            f"column are known, rounded down to steps of {fewest:,} rows or more. "
            + evening_sentence(study)
        ),
        "deviations": (
            "The joint standard deviation of each kept number column, to two significant digits. "
            "For a lumpy column, only to within a factor of 1.4."
        ),
        "means": (
            "The joint mean of each kept number column, to the last digit of its deviation. For a "
            f"lumpy column, in steps that {fewest:,} rows could not cross twice if it had two "
            "values. No covariance is opened."
        ),
    }


def _hub_disclosure(study: Study) -> Disclosure:
    openings = _plan_openings(study)
    openings |= {
        "sizes": (
            "Whether every terminal has enough rows, and the width of each one's abstraction. "
            "A terminal is a party with a table; the hub is the one without."
        ),
        "anchor files": (
            "Whether the terminals were given the same anchor files, and how many rows those "
            "have. The terminals send each other the files' digests."
        ),
        "ranges": (
            "Sent to the first terminal: each terminal's minimum and maximum of each feature. "
            "Each is one row's value."
        ),
        "anchors": (
            "Sent to the terminals, never to the hub: random points within the joint ranges, and "
            "from each terminal noisy mixtures of pairs of its rows. Some lie close to one row, "
            "so they show which rows a terminal is likely to hold, with their category values "
            "exactly, and their scores show the labels. An anchor set that is given as a file "
            "is not sent."
        ),
        "abstracted rows": (
            "Sent to the hub: every row of a kept class, shuffled and passed through its "
            "terminal's secret abstraction, with its label in the clear; and both anchor sets "
            "through the same abstraction. This is not encryption: distances between rows "
            "largely survive it. Only the hub learns how many rows each terminal has."
        ),
        "scores": (
            "Sent by the hub to each terminal: a score for each class at the second anchors. "
            "These are neither rounded nor limited by the number of rows."
        ),
    }
    named = study.collaboration.hub
    trust = (
        f"The hub{f' ({named})' if named else ''} is trusted. Assume that it can read every row "
        "with its label. With few features it can undo the abstractions from what it is sent. "
        "With many, an anchor set is enough: from a terminal, a saved model or a public table. "
        "So an anchor file must be secret from the hub.",
        "The terminals trust each other with their rows. They get mixtures of them and, even with "
        "anchor files, scores that can be enough to rebuild them. "
        "If either is too much trust, use another method.",
    )
    caveats = [
        SHARING["hub"],
        "min_rows decides whether the run goes ahead and which classes and features are kept, and "
        "rounds their scales. It does not limit what the hub and the terminals are then sent.",
        _MODEL_CAVEAT,
        *_scale_caveats(study),
        *common_caveats(study),
        PATENT,
    ]
    return Disclosure(openings, caveats, trust)
