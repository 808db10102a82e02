"""The gate: one bit that decides whether a run may open anything about the rows.

Secret inputs: each site's number of usable rows and, if it has a key, what its history says.
Output and all that it reveals: whether every check holds. No party learns which failed, or where.
"""

import numpy as np

from hushrules.base.arrays import bits_for
from hushrules.base.calculator import Margin
from hushrules.base.errors import Refusal
from hushrules.base.text import counted
from hushrules.privacy.history import ID_BITS, Review
from hushrules.privacy.spread import Spread
from hushrules.statistics.counts import open_all_hold, spread_margin
from hushrules.statistics.joint import COUNT_BITS, Joint
from hushrules.statistics.site import Site
from hushrules.study.settings import Study
from protocols.running.arguments import party_notice

_PLACES = 1024  # for earlier runs; a site fills them all, so that no size tells how many it had


async def pass_gate(study: Study, joint: Joint, rows_elsewhere: int, review: Review | None) -> None:
    """Refuse the run at every party, or at none.

    Beside each site, the others must have `rows_elsewhere` usable rows in all. `review` is None
    at all parties of a run without keys.
    """
    fewest, sites = study.privacy.min_rows, study.privacy.min_sites
    if not fewest:
        return
    if len(joint.holders) < sites:
        raise Refusal(
            f"Only {len(joint.holders)} parties bring a table, and the study has min_sites = "
            f"{sites}. Add a site, or agree on min_sites = {len(joint.holders)} under [privacy]. "
            "With two, each can subtract its own rows from the result and see the other's part."
        )
    needed = list(study.columns) if study.mining.absent_columns == "infer" else study.target_columns

    def usable(site: Site) -> list[int]:
        return [site.rows_knowing(needed)]

    margins = [await spread_margin(joint, usable, Spread(fewest, sites * fewest))]
    if rows_elsewhere:
        rows = (await joint.each(usable, COUNT_BITS))[:, 0]
        spare = joint.calculator.linear(lambda own: own.sum() - own - rows_elsewhere, rows)
        margins += [Margin(spare[site : site + 1], COUNT_BITS) for site in range(len(rows))]
    if review is not None:
        margins += await _history_margins(joint, review)
    (passes,) = await open_all_hold(joint, "gate", "whether the run may go ahead", *margins)
    if not passes:
        (site,) = joint.sites
        if site.index in joint.holders and (own := usable(site)[0]) < fewest:
            party_notice(f"Private to this site: it has {counted(own, 'usable row')}.")
        if review and (reason := review.objection or review.unless_repeat):
            party_notice(
                f"Private to this site, from its history: {reason} If the run is meant all the "
                "same, as after a withdrawal of consent or for a new question, add "
                '--approve "REASON" here.'
            )
        raise Refusal(_refusal(study, rows_elsewhere, review is not None))


async def _history_margins(joint: Joint, review: Review) -> list[Margin]:
    """No site objects, except for reasons that an exact repeat of an earlier run makes void."""
    calculator, holders = joint.calculator, len(joint.holders)
    most = (holders << ID_BITS) // _PLACES
    bits, short = bits_for(most**2), bits_for(holders * _PLACES)
    # A run's number picks its place. If two of a site's runs share one, the later is kept.
    offered = np.zeros(_PLACES, object)
    for run in reversed(review.same_runs):
        offered[run % _PLACES] = run // _PLACES + 1
    # The run is a repeat if all sites have one number in some place, so that they do not vary.
    sums = await joint.sum(lambda _: [offered, offered**2], bits)
    totals, squares = sums[0], sums[1]
    sameness = calculator.quadratic(lambda t, s: t * t - s * holders, totals, squares)
    on_all = calculator.as_integers(
        calculator.holds(Margin(sameness, bits), Margin(totals - 1, bits_for(most)))
    )
    repeats = calculator.linear(lambda r: r.sum(keepdims=True), on_all, shape=(1,))

    reasons = await joint.sum(lambda _: [bool(review.objection), bool(review.unless_repeat)], bits)
    return [Margin(-reasons[:1], short), Margin(repeats * holders - reasons[1:], short)]


def _refusal(study: Study, rows_elsewhere: int, has_history: bool) -> str:
    fewest, sites = study.privacy.min_rows, study.privacy.min_sites
    needs = [
        f"{sites * fewest:,} rows with a known target, counting at most {fewest:,} from each site. "
        "Bring more rows or more sites" + ", or widen the cohort" * bool(study.cohort)
    ]
    if rows_elsewhere:
        needs.append(
            f"{rows_elsewhere:,} such rows outside its largest site, or that site could work out "
            "the others' rows from the model. Bring more rows to the smaller sites"
        )
    if has_history:
        needs.append(
            "no objection from any site's history of earlier runs. A site that may be objecting "
            "has told its own operator why, and how to approve the run"
        )
    return (
        "The run was refused before anything about the rows was opened, and no party is told whose "
        "table is the cause. It needs:" + "".join(f"\n  - {need}." for need in needs)
    )
