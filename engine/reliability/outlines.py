"""Lines to draw over the spots. Each is points × (ln Cy3, ln Cy5)."""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import depth_first_order

from ..types import Array
from .calls import SpotFit

GRID = 140


def boundary(fit: SpotFit, method: str, cutoff: float) -> Array:
    """Where a method's call changes, as curves that each end in a row of NaN."""
    scored, rule = fit.points[fit.scored], fit.rules[method]
    axes = np.linspace(scored.min(axis=0), scored.max(axis=0), GRID).T
    grid = np.stack(np.meshgrid(*axes), axis=-1)

    def is_kept(points: Array) -> Array:
        probability = rule.probability(points)
        return (rule.guarded(points, probability) if fit.guard else probability) > cutoff

    # Marching squares: go round each cell, and join the two sides on which the call changes.
    kept = _corners(is_kept(grid.reshape(-1, 2)).reshape(GRID, GRID))
    crossed = kept != np.roll(kept, -1, axis=1)
    cells, sides = np.nonzero(crossed)
    if not cells.size:
        return np.empty((0, 2))
    places = _corners(np.arange(GRID**2).reshape(GRID, GRID))
    ends = np.column_stack([places[cells, side] for side in (sides, (sides + 1) % 4)])
    start, end = grid.reshape(-1, 2)[ends.T]
    for _ in range(7):  # bisect, since the guard makes the probability jump
        middle = (start + end) / 2
        beyond = (is_kept(middle) == kept[cells, sides])[:, None]
        start, end = np.where(beyond, middle, start), np.where(beyond, end, middle)
    _, firsts, crossings = np.unique(np.sort(ends, axis=1), axis=0, return_index=True, return_inverse=True)
    return _joined(((start + end) / 2)[firsts], crossings.reshape(-1, 2))


def _joined(points: Array, segments: Array) -> Array:
    """Segments, each a pair of rows of `points`, as whole curves, which are far quicker to draw."""
    graph = coo_array((np.ones(len(segments)), segments.T), shape=(len(points),) * 2).tocsr()
    neighbours, is_drawn = np.bincount(segments.ravel()), np.zeros(len(points), bool)
    rows: list[int] = []
    for first in np.argsort(neighbours):  # an open curve must be followed from one of its ends
        if not is_drawn[first]:
            curve = depth_first_order(graph, first, directed=False, return_predecessors=False)
            is_drawn[curve] = True
            rows += [*curve, *[first] * int(neighbours[first] > 1), -1]
    return np.vstack([points, [np.nan, np.nan]])[rows]


def ellipses(fit: SpotFit, *, share: float = 0.95) -> tuple[Array, Array]:
    """The closed curves that hold `share` of the mixture's dim and of its bright component."""
    angles = np.linspace(0, 2 * np.pi, 100)
    circle = np.sqrt(-2 * np.log(1 - share)) * np.column_stack([np.cos(angles), np.sin(angles)])
    rule = fit.rules["nmm"]
    dim, bright = rule.centres[:, None] + circle @ np.linalg.cholesky(rule.covariances).mT
    return dim, bright


def _corners(grid: Array) -> Array:
    """The values at each cell's corners, in order round the cell: cells × 4."""
    return np.stack([grid[:-1, :-1], grid[:-1, 1:], grid[1:, 1:], grid[1:, :-1]], axis=-1).reshape(-1, 4)
