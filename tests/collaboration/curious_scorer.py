"""What a site can work out from its own table, a scorecard of two classes, and the mined rules."""

from fractions import Fraction

import numpy as np
from scipy.optimize import least_squares

from hushrules.collaboration.items import degrees
from hushrules.collaboration.plan import Footing
from hushrules.collaboration.regression import Regression
from hushrules.collaboration.scorecard_items import Selection
from hushrules.collaboration.scorecard_method import STRETCHES
from hushrules.privacy.rounding import Step
from hushrules.study.table import Table
from hushrules.study.terms import GRID


class Equations:
    """Sums over the other sites' rows that the site knows, and how far off each may be.

    They are the regression's normal equations, and every count that the scorecard or a mining run
    on the same rows publishes. The site is also told how many rows the others have.
    """

    def __init__(self, study, card, result, own, others):
        self.card, self.result, (self.shown,) = card, result, card.shown_classes
        fewest, table = card.min_rows, card.read(own)
        self.items = [item.conditions for item in card.items]
        self.shares = np.array([item.share for item in card.items])
        self.weights = np.array([item.points[self.shown] for item in card.items]) / 100
        self.weights /= STRETCHES[card.sharpness]
        counts = self.shares * (card.rows + fewest)
        rows = [Step(count, count) for count in map(Fraction, counts)]
        covering = [  # the tables have no gaps
            [at for at in places if self.items[at][0][1] in card.terms[name].names]
            for name, places in card.terms_by_column().items()
            if fewest
        ]
        public = Regression.of(
            Footing(study, None, Step(card.rows, card.rows + 2 * fewest), None),
            Selection(card.terms, self.items, rows, rows[:2], 0, [False] * len(rows), covering),
        )
        penalty, steps = public.penalty, public.steps
        met = degrees(self.items, card.terms, table).T / GRID - self.shares
        system = met.T @ met * (1 + others / table.rows) + penalty
        published = [
            rows + fewest / 2 for rule in result.rules for rows in (rule.hits, rule.misses)
        ]
        cases = card.shares[self.shown] * (card.rows + fewest)
        totals = np.concatenate([penalty @ self.weights, counts, [cases], published])
        noise = np.eye(len(totals)) * (fewest**2 / 12 + 1e-3)
        noise[: len(steps), : len(steps)] += system * steps**2 @ system / 12
        self.whiten = np.linalg.inv(np.linalg.cholesky(noise)).T
        self.left = totals @ self.whiten - self.parts(table, self.labels(table)).sum(axis=0)

    def labels(self, table):
        return 1.0 * (table.columns[self.card.label] == self.card.class_codes[self.shown])

    def parts(self, table, labels):
        """What each row adds to the sums, in units of their errors."""
        card, rules = self.card, self.result.rules
        met = degrees(self.items, card.terms, table).T / GRID
        errors = labels - card.shares[self.shown] - (met - self.shares) @ self.weights
        parts = [(met - self.shares) * errors[:, None], met, labels]
        fired = degrees([rule.conditions for rule in rules], self.result.columns, table) / GRID
        for rule, degree in zip(rules, fired, strict=True):
            is_hit = labels if rule.target[1] == card.classes[self.shown] else 1 - labels
            parts += [degree * is_hit, degree * (1 - is_hit)]
        return np.column_stack(parts) @ self.whiten


def guess_labels(equations, frame):
    """The chance of the shown class in each of the others' rows, for a site that has all but that.

    Expectation propagation: near enough the best that the equations allow.
    """
    table = equations.card.read(frame)
    without, with_it = (equations.parts(table, np.full(table.rows, y)) for y in (0.0, 1.0))
    slopes, left = with_it - without, equations.left - without.sum(axis=0)
    precision, pull = np.full(table.rows, 4.0), np.full(table.rows, 2.0)
    for _ in range(30):
        covariance = np.linalg.inv(slopes @ slopes.T + np.diag(precision))
        mean, variance = covariance @ (slopes @ left + pull), np.diag(covariance)
        rest_precision, rest_pull = 1 / variance - precision, mean / variance - pull
        chances = 1 / (1 + np.exp((rest_precision / 2 - rest_pull).clip(-12, 12)))
        wanted = (1 / (chances * (1 - chances)) - rest_precision).clip(min=1)
        precision += (wanted - precision) / 3
        pull += (chances * (wanted + rest_precision) - rest_pull - pull) / 3
    return chances


def guess_rows(equations, labels, starts=1):
    """Rows of standard normal numbers that fit the equations, for a site that knows the labels.

    Also returns the mean squared error, which is about 1 for the true rows.
    """
    names, random = list(equations.card.feature_names_in_), np.random.default_rng(0)

    def parts(points):
        return equations.parts(Table(dict(zip(names, points.T.copy(), strict=True))), labels)

    def misfit(flat):
        return np.append(parts(flat.reshape(-1, len(names))).sum(axis=0) - equations.left, flat / 4)

    def slopes(flat):
        points, nudges = flat.reshape(-1, len(names)), np.eye(len(names)) / 50
        by_column = [(parts(points + nudge) - parts(points - nudge)) * 25 for nudge in nudges]
        return np.vstack([np.stack(by_column, 1).reshape(len(flat), -1).T, np.eye(len(flat)) / 4])

    firsts = random.standard_normal((starts, len(labels) * len(names)))
    fits = [least_squares(misfit, first, slopes, method="lm", max_nfev=12) for first in firsts]
    best = min(fits, key=lambda fit: fit.cost)
    return best.x.reshape(-1, len(names)), np.square(best.fun[: len(equations.left)]).mean()
