"""Table 1: each column's counts and knots, overall and by one target."""
