"""A multi-layer perceptron."""

import warnings
from typing import TYPE_CHECKING

import numpy as np

from engine.core.i18n import N_
from engine.models.family import Family, Parameter, Params, Problem
from engine.models.scorers.dense import Perceptron

if TYPE_CHECKING:
    from sklearn.neural_network import MLPClassifier

_STARTS = 4

warnings.filterwarnings("ignore", "Stochastic Optimizer: Maximum iterations")  # the epochs are a setting


def library_network(problem: Problem, params: Params) -> "MLPClassifier":
    """Train a network, and return scikit-learn's own model.

    It is the best of a few starts: in so narrow a net, all units of a layer can die at once.
    """
    from sklearn.neural_network import MLPClassifier

    rows = len(problem.inputs)
    networks = []
    for start in range(_STARTS):
        network = MLPClassifier(
            hidden_layer_sizes=(params["units"],) * params["layers"],
            learning_rate_init=params["rate"],
            max_iter=params["epochs"],
            batch_size=min(rows, max(200, rows // 20)),
            alpha=params["l2"],
            random_state=problem.seed + start,
        )
        network.fit(problem.inputs.astype(np.float64), problem.is_event, problem.weights)
        networks.append(network)
    return min(networks, key=lambda network: network.loss_)


def _fit(problem: Problem, params: Params) -> Perceptron:
    network = library_network(problem, params)
    return Perceptron(weights=[layer.T for layer in network.coefs_], biases=network.intercepts_)


PERCEPTRON = Family(
    N_("Neural network (MLP)"),
    N_("A few small layers of artificial neurons."),
    _fit,
    {
        "layers": Parameter(N_("Hidden layers"), 3, (1, 8), (1, 2, 3)),
        "units": Parameter(N_("Units per layer"), 4, (1, 256), (4, 8, 16)),
        "rate": Parameter(N_("Learning rate"), 0.1, (1e-5, 1), (0.01, 0.03, 0.1)),
        "l2": Parameter(N_("L2 penalty"), 1.0, (0, 1000)),
        "epochs": Parameter(N_("Most epochs"), 1000, (1, 10_000)),
    },
)
