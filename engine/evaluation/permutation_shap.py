"""SHAP values of any model, from the shap library's permutation explainer."""

from collections.abc import Callable
from functools import partial

import numpy as np

from engine.core.records import Array
from engine.evaluation.shap_library import seeded_shap


def permutation_shap(score: Callable[[Array], Array], rows: Array, background: Array, orders: int, seed: int) -> Array:
    """Return each factor's part in each row's score, as rows by factors.

    From the background rows, shap changes the factors to the row's values one at a time, in a random order, and then
    changes them back in that order. A row's parts add up to its score less the background's mean score.

    `score` takes factors by cells. The background is shared out among `orders` such orders, so more of them lessen the
    noise without asking more of the model.
    """
    # shap compiles its kernels anew for each type and layout of array, so it only ever gets this one.
    rows = np.array(rows, np.float64, order="C")
    shares = [np.array(background[first::orders], np.float64, order="C") for first in range(orders)]
    evaluations = 2 * rows.shape[1] + 1  # one order, there and back

    def score_rows(mixed_rows: Array) -> Array:
        return np.array(score(mixed_rows.T), np.float64)

    sums = np.zeros(rows.shape)
    with seeded_shap(seed) as shap:
        for number, share in enumerate(shares):
            masker = shap.maskers.Independent(share, max_samples=len(share))
            # shap skips values that are merely close to the background's, and the parts would then not add up.
            masker.invariants = partial(np.equal, share)
            explainer = shap.PermutationExplainer(score_rows, masker, seed=seed * orders + number)
            sums += len(share) * explainer(rows, max_evals=evaluations, silent=True).values
    return sums / len(background)


def warm_up_shap() -> None:
    """Import shap and compile its kernels, which it does not cache, so that the first explanation need not wait."""
    permutation_shap(partial(np.sum, axis=0), rows=np.ones((1, 2)), background=np.zeros((2, 2)), orders=1, seed=0)
