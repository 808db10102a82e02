"""Which features a model may use, and their joint scales."""

from collections.abc import Sequence
from functools import cache, partial
from itertools import compress
from math import floor, log10, sqrt

from hushrules.base.calculator import Margin
from hushrules.collaboration.features import Space, variables_of
from hushrules.collaboration.taking_part import TakingPart
from hushrules.privacy.rounding import Step
from hushrules.statistics.counts import open_all_hold
from hushrules.statistics.joint import COUNT_BITS, Joint
from hushrules.statistics.moments import Scale, open_coarse_scales, open_scales
from hushrules.statistics.site import Site, Variable
from hushrules.study.settings import Privacy, Study

_KINDS = ("deviations", "means")
_FEW_VALUES = 3  # a column is lumpy if one in this many of its values is its site's commonest


async def joint_space(study: Study, part: TakingPart, rows: Step) -> Space:
    """Secret inputs: each site's rows. Outputs: which variables are kept, and their rounded scales.

    With `min_rows` it also reveals which number columns are lumpy, and the steps of the counts
    that `_rounded_scales` works from.
    """
    variables = await _well_supported(study, part)
    if not study.privacy.min_rows:
        return await unguarded_space(study, part.joint, variables, rows)
    scales = await _rounded_scales(part, variables, rows)
    return Space.of(study, rows, {v: scales[v] for v in variables if v in scales})


async def unguarded_space(
    study: Study, joint: Joint, variables: Sequence[Variable], rows: Step
) -> Space:
    return Space.of(study, rows, await open_scales(joint, _KINDS, variables, rows, Privacy(0)))


def _telling_rows(site: Site, variable: Variable) -> int:
    """The rows that a variable's mean and deviation are really about."""
    moments = site.moments(variable)
    if variable[1] is not None:
        return moments.nonzero
    # Whatever value a column mostly has, at least this many rows here have another.
    return moments.known - site.commonest(variable[0])


async def _well_supported(study: Study, part: TakingPart) -> list[Variable]:
    variables, joint = variables_of(study), part.joint

    def others(site: Site) -> list[int]:
        # A value that nearly every row has would give away the few rows that lack it.
        moments = [(code, site.moments((column, code))) for column, code in variables]
        return [own.known - (0 if code is None else own.nonzero) for code, own in moments]

    moves = cache(partial(part.moves, [v if v[1] is not None else None for v in variables]))
    known = await joint.sum(lambda site: [site.moments(v).known for v in variables], COUNT_BITS)
    margins = [
        Margin(known - max(2 * study.privacy.min_rows, 1), COUNT_BITS),
        *await part.margins(lambda site: [_telling_rows(site, v) for v in variables], moves),
        *await part.margins(others, lambda site: -moves(site)),
    ]
    about = "whether each number column and category value, in study order, has the spread"
    return list(compress(variables, await open_all_hold(joint, "features", about, *margins)))


async def _rounded_scales(
    part: TakingPart, variables: Sequence[Variable], rows: Step
) -> dict[Variable, Scale]:
    joint, privacy = part.joint, part.privacy
    values = [v for v in variables if v[1] is not None]
    numbers = [v for v in variables if v[1] is None]
    lumpy = await _lumpy(joint, numbers)

    def counts(site: Site) -> list[int]:
        return [site.moments(v).nonzero for v in values] + [site.moments(v).known for v in lumpy]

    steps: list[Step] = []
    if values or lumpy:
        about = "rows with each kept value of a category, then known values of each lumpy column"
        steps = await part.open_counts(about, counts, rows, values + lumpy)
    step_of = dict(zip(values + lumpy, steps, strict=True))
    return (
        {v: _frequency(step_of[v], rows) for v in values}
        | await open_scales(joint, _KINDS, [v for v in numbers if v not in lumpy], rows, privacy)
        | await open_coarse_scales(joint, _KINDS, {v: step_of[v] for v in lumpy}, rows, privacy)
    )


async def _lumpy(joint: Joint, numbers: Sequence[Variable]) -> list[Variable]:
    """The columns, such as 0 and 1 as numbers, whose mean and deviation would count rows."""
    if not numbers:
        return []

    def excess(site: Site) -> list[int]:
        return [_FEW_VALUES * site.commonest(v[0]) - site.moments(v).known for v in numbers]

    margin = Margin(await joint.sum(excess, COUNT_BITS + 1), COUNT_BITS + 1)
    about = "whether each kept number column is lumpy"
    return list(compress(numbers, await open_all_hold(joint, "features", about, margin)))


def _frequency(count: Step, rows: Step) -> Scale:
    """A category value's scale, from public steps alone."""
    # The two middles can cross, though some rows are known to lack the value.
    lacking = max(rows.middle - count.middle, count.high - count.low)
    share = float(count.middle / (count.middle + lacking))
    deviation = sqrt(share * (1 - share))
    places = 1 - floor(log10(deviation))
    return Scale(round(share, places), round(deviation, places))
