"""A study's formula for a rule's strength: a ratio of polynomials in the test's U and V.

It may only add and multiply, and divide once by something without U. So a rule that passes has a
positive strength, no denominator is negative, and the bit lengths follow from the row count.
"""

import ast
import re
from fractions import Fraction
from typing import NamedTuple, TypeAlias

Polynomial: TypeAlias = dict[tuple[int, int], Fraction]  # by the powers of U and of V

MAX_DEGREE = 4
_PLAIN = re.compile(r"[UV0-9.+*/() ]{1,100}")  # Python would also take comments
_MAX_DIGITS = 6
_ONE: Polynomial = {(0, 0): Fraction(1)}
_FORM = (
    f'Write it like "U**2 / (V + 10)": U, V and positive numbers of up to {_MAX_DIGITS} digits, '
    f"with +, * and **, to degree {MAX_DEGREE} at most. It needs U, and is divided at most once, "
    "by a part without U."
)


class Strength(NamedTuple):
    numerator: Polynomial
    denominator: Polynomial


def parse_strength(formula: str) -> Strength:
    """Raises ValueError with the remedy."""
    try:
        tree = ast.parse(formula.strip(), mode="eval").body if _PLAIN.fullmatch(formula) else None
    except SyntaxError:
        tree = None
    match tree:
        case ast.BinOp(above, ast.Div(), below):
            strength = Strength(_expanded(above), _expanded(below))
        case _:
            strength = Strength(_expanded(tree), _ONE)
    u_above, u_below = (any(power_of_u for power_of_u, _ in side) for side in strength)
    if u_below or not u_above:
        raise ValueError(_FORM)
    return strength


def _expanded(node: ast.expr | None) -> Polynomial:
    match node:
        case ast.Name("U"):
            return {(1, 0): Fraction(1)}
        case ast.Name("V"):
            return {(0, 1): Fraction(1)}
        case ast.Constant(int() | float() as number) if 0 < number < 10**_MAX_DIGITS:
            if (exact := Fraction(str(+number))).denominator <= 10**_MAX_DIGITS:
                return {(0, 0): exact}
        case ast.BinOp(left, ast.Add(), right):
            first, second = _expanded(left), _expanded(right)
            return first | {powers: f + first.get(powers, 0) for powers, f in second.items()}
        case ast.BinOp(left, ast.Mult(), right):
            return _product(_expanded(left), _expanded(right))
        case ast.BinOp(base, ast.Pow(), ast.Constant(int(power))) if 0 < power <= MAX_DEGREE:
            factor, result = _expanded(base), _ONE
            for _ in range(power):
                result = _product(result, factor)
            return result
    raise ValueError(_FORM)


def _product(left: Polynomial, right: Polynomial) -> Polynomial:
    result: Polynomial = {}
    for (u, v), factor in left.items():
        for (more_u, more_v), other in right.items():
            powers = (u + more_u, v + more_v)
            result[powers] = result.get(powers, Fraction(0)) + factor * other
    if max(map(sum, result)) > MAX_DEGREE or max(
        max(factor.as_integer_ratio()) for factor in result.values()
    ) > 10 ** (2 * _MAX_DIGITS):
        raise ValueError(_FORM)
    return result
