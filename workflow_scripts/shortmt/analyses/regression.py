"""Least squares from sums of products, so that no fit needs more than a units × units matrix."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from shortmt.metrics.sums import Statistic, Sums, Values, ratio

# A unit with less than this share of its variance left, given the others, adds nothing but noise.
NEGLIGIBLE = 1e-9
ROWS_AT_ONCE = 8192

Units = tuple[int, ...]


class Moments:
    """The sufficient statistics of a regression: XᵀX, where X's columns are 1, the units and y."""

    def __init__(self, units: int) -> None:
        self.sums = np.zeros((units + 2, units + 2))

    def add(self, states: NDArray[np.floating], target: NDArray[np.number]) -> None:
        for start in range(0, len(target), ROWS_AT_ONCE):
            some = slice(start, start + ROWS_AT_ONCE)
            ones = np.ones(len(target[some]))  # float64, so the stacked rows are float64 too.
            rows = np.column_stack([ones, states[some], target[some]])
            self.sums += rows.T @ rows

    @property
    def tokens(self) -> int:
        return round(float(self.sums[0, 0]))

    @property
    def spread(self) -> float:
        """The target's total sum of squares."""
        return float(self.sums[-1, -1] - self.sums[0, -1] ** 2 / max(1, self.tokens))

    def error(self, weights: Values) -> float:
        """Return the residual sum of squares. `weights` is the intercept, then one per unit."""
        signed = np.append(weights, -1)
        return max(0.0, float(signed @ self.sums @ signed))

    def r2(self, weights: Values) -> float:
        return 1 - self.error(weights) / self.spread if self.spread > 0 else np.nan


def predict(weights: Values, states: NDArray[np.floating]) -> Values:
    return np.asarray(weights[0] + states @ weights[1:])


@dataclass(frozen=True)
class _Subset:
    """A set of chosen units, with the residual variances and covariances after fitting them."""

    units: Units
    basis: Values
    variance_left: Values
    covariance_left: Values
    r2: float

    @cached_property
    def r2_with_each(self) -> Values:
        useful = self.variance_left > NEGLIGIBLE
        gains = np.where(useful, self.covariance_left**2, 0) / np.where(
            useful, self.variance_left, 1
        )
        gains[list(self.units)] = -np.inf
        return np.asarray(self.r2 + gains)


class Regression:
    def __init__(self, moments: Moments) -> None:
        self._means = moments.sums[0, 1:] / moments.tokens
        squares = moments.sums[1:, 1:] / moments.tokens
        covariance = squares - np.outer(self._means, self._means)
        # Any smaller variance is rounding error.
        varies = covariance.diagonal() > 1e-12 * squares.diagonal()
        self._spreads = np.sqrt(np.where(varies, covariance.diagonal(), 1))
        scale = varies / self._spreads
        correlation = covariance * np.outer(scale, scale)
        self._among, self._with_target = correlation[:-1, :-1], correlation[:-1, -1]
        self.size = len(self._with_target)

    def fits(self, units: Sequence[int], ridges: Sequence[float]) -> list[Values]:
        """Fit a ridge regression on the standardised `units`, for each penalty in `ridges`.

        Each result is the intercept, followed by a weight for every unit (0 if not in `units`).
        """
        chosen, found = list(units), []
        values, vectors = np.linalg.eigh(self._among[np.ix_(chosen, chosen)])
        values, vectors = values[values > NEGLIGIBLE], vectors[:, values > NEGLIGIBLE]
        for ridge in ridges:
            weights = np.zeros(self.size)
            weights[chosen] = vectors @ (vectors.T @ self._with_target[chosen] / (values + ridge))
            weights *= self._spreads[-1] / self._spreads[:-1]
            found.append(np.append(self._means[-1] - weights @ self._means[:-1], weights))
        return found

    def fit(self, units: Sequence[int]) -> Values:
        return self.fits(units, [0])[0]

    def singly(self, most: int) -> list[Units]:
        """For each k up to `most`, return the k units that correlate best with the target."""
        order = np.argsort(-(self._with_target**2), kind="stable").tolist()
        return [tuple(order[:k]) for k in range(1, min(most, self.size) + 1)]

    def _with(self, subset: _Subset, unit: int) -> _Subset:
        """Add `unit` to `subset`, by one step of a Cholesky factorisation."""
        left, row, share = subset.variance_left[unit], np.zeros(self.size), 0.0
        if left > NEGLIGIBLE:
            row = (self._among[unit] - subset.basis[:, unit] @ subset.basis) / np.sqrt(left)
            share = subset.covariance_left[unit] / np.sqrt(left)
        return _Subset(
            (*subset.units, unit),
            np.vstack([subset.basis, row]),
            subset.variance_left - row**2,
            subset.covariance_left - row * share,
            subset.r2 + share**2,
        )

    def beam(self, most: int, width: int) -> list[Units]:
        """Return the best subset of each size up to `most`, found by beam search."""
        empty = np.empty((0, self.size))
        kept, best = [_Subset((), empty, self._among.diagonal(), self._with_target, 0)], []
        for _ in range(min(most, self.size)):
            scores = np.concatenate([subset.r2_with_each for subset in kept])
            grown: dict[frozenset[int], _Subset] = {}
            for index in np.argsort(-scores, kind="stable"):
                if len(grown) == width or scores[index] == -np.inf:
                    break
                parent, unit = divmod(int(index), self.size)
                if (key := frozenset((*kept[parent].units, unit))) not in grown:
                    grown[key] = self._with(kept[parent], unit)
            kept = list(grown.values())
            best.append(kept[0].units)
        if width == 1:
            return best
        # Several paths lead to one subset, and only rounding decides which is taken.
        return [tuple(sorted(one, key=lambda u: (-abs(self._with_target[u]), u))) for one in best]


# Each way to choose units, given the most that are wanted and the beam's width.
METHODS: dict[str, Callable[[Regression, int, int], list[Units]]] = {
    "all": lambda regression, most, width: [tuple(range(regression.size))],
    "single": lambda regression, most, width: regression.singly(most),
    "greedy": lambda regression, most, width: regression.beam(most, 1),
    "beam": Regression.beam,
}
RIDGES = (1e-6, 1e-4, 1e-3, 1e-2, 1e-1, 1, 10)


def validated_fit(folds: Sequence[Moments], units: Sequence[int]) -> Values:
    """Fit a ridge regression to all `folds`, choosing the penalty by cross-validation."""
    whole, errors = Moments(len(folds[0].sums) - 2), np.zeros(len(RIDGES))
    whole.sums = np.sum([fold.sums for fold in folds], axis=0)
    for fold in folds:
        others = Moments(len(whole.sums) - 2)
        others.sums = whole.sums - fold.sums
        errors += [fold.error(weights) for weights in Regression(others).fits(units, RIDGES)]
    return Regression(whole).fits(units, [RIDGES[int(errors.argmin())]])[0]


def r2_of(error: str) -> Statistic:
    """Return a statistic for R², from the columns `tokens`, `sum`, `squares` and `error`."""

    def r2(sums: Sums) -> Values:
        return 1 - ratio(sums[error], sums["squares"] - ratio(sums["sum"] ** 2, sums["tokens"]))

    return r2
