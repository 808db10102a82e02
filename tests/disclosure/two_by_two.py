"""Mining tables that are given by the counts of their cells."""

from cases import XY, small_case

CELLS = ("ab", "ad", "cb", "cd")


def mined(search, min_rows, parts, columns=XY, targets=("y",)):
    return small_case(columns, parts, targets, min_rows, search=search).reference()


def two_by_two(*tables):
    return [list(zip(map(int, table), CELLS, strict=True)) for table in tables]
