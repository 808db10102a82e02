"""What each method of collaboration may open or send, for the ledger and the privacy statement."""

from hushrules.privacy.statement import Disclosure, common_caveats, first_openings
from hushrules.study.settings import Study

PATENT = "The hub method is patented in Japan (JP7792688B2). Check whether you need a licence."

# Written into each model, so that the advice travels with the file.
SHARING = {
    "secure": (
        "The anchors come from no one's rows, but any model says something about the rows that "
        "it learnt from. Pass it on only as all the parties have agreed."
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
    "may be able to tell that it was used, the more so in a small study or a rare class. "
    "No noise is added to prevent this, and min_rows is not anonymity."
)
_MOMENT_CAVEAT = (
    "The frequencies of a category's kept values give away how many rows have a dropped value or "
    "none, taken together. If a number is the same in nearly all rows, its mean and deviation "
    "describe the few others, and one extreme value can show through them. In a small study the "
    "rounded figures narrow down how many values of a number column are known."
)


def collaboration_disclosure(study: Study) -> Disclosure:
    if study.collaboration.method == "hub":
        return _hub_disclosure(study)
    scores = (
        f"The model: a score for each class at up to {study.collaboration.anchors} random points "
        "that come from no one's rows. The scores show roughly how common each class is."
    )
    if (fewest := study.privacy.min_rows) > 1:
        scores += f" A class with fewer than {fewest} rows is left out, and named as rare."
    openings = (
        first_openings(study, "rows that have a label")
        | _feature_openings(study)
        | {"scores": scores}
    )
    return Disclosure(openings, [_MODEL_CAVEAT, _MOMENT_CAVEAT, *common_caveats(study)])


def _feature_openings(study: Study) -> dict[str, str]:
    fewest = study.privacy.min_rows
    rule = (
        f"A number column must be known in {2 * fewest} rows and non-zero in {fewest}; a value "
        f"must occur in {fewest} rows and be absent from {fewest}."
        if fewest
        else "With min_rows = 0, one known value is enough."
    )
    return {
        "features": (
            f"For each number column and each value of a category, whether it is kept. {rule} "
            "The counts behind this are not opened."
        ),
        "deviations": (
            "The joint standard deviation of each that is kept, to three significant digits, or "
            "that it is constant."
        ),
        "means": (
            "The joint mean of each that is kept and not constant, to the last digit of its "
            "deviation. For a category's value that is its frequency, which in a study of up to "
            "about a thousand rows gives its exact count. No covariance is opened."
        ),
    }


def _hub_disclosure(study: Study) -> Disclosure:
    openings = first_openings(study, "rows that have a label") | _feature_openings(study)
    openings |= {
        "sizes": (
            "Each terminal's number of rows with a label, and the width of its abstraction. "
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
            "Sent to the hub: every row of every terminal, shuffled and passed through that "
            "terminal's secret abstraction, with its label in the clear; and both anchor sets "
            "through the same abstraction. This is not encryption: distances between rows "
            "largely survive it."
        ),
        "scores": (
            "Which classes occur at all. Sent by the hub to each terminal: a score for each class "
            "at the second anchors."
        ),
    }
    named = study.collaboration.hub
    trust = (
        f"The hub{f' ({named})' if named else ''} is trusted. Assume that it can read every row "
        "with its label. With few features it can undo the abstractions from what it is sent. "
        "With many, an anchor set is enough: from a terminal, a saved model or a public table. "
        "So an anchor file must be secret from the hub.",
        "The terminals trust each other with the mixtures of their rows. "
        'If either is too much trust, use method = "secure".',
    )
    caveats = [
        SHARING["hub"],
        "min_rows limits only the means and deviations. Every row reaches the hub.",
        _MODEL_CAVEAT,
        _MOMENT_CAVEAT,
        *common_caveats(study),
        PATENT,
    ]
    return Disclosure(openings, caveats, trust)
