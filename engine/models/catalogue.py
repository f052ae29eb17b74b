"""The model families, from the simplest to the most complex. That order settles ties."""

from engine.core.errors import InputError
from engine.core.i18n import _
from engine.models.bivariate import FREQUENCY_RATIO, WEIGHTS_OF_EVIDENCE
from engine.models.cat_boosting import CATBOOST
from engine.models.extreme_boosting import XGBOOST
from engine.models.family import Family, Parameter, Params
from engine.models.forest import RANDOM_FOREST
from engine.models.gradient_boosting import GRADIENT_BOOSTING, STOCHASTIC_BOOSTING
from engine.models.knn import NEAREST_NEIGHBOURS
from engine.models.logistic import LOGISTIC_REGRESSION, SPLINE_GAM
from engine.models.mlp import PERCEPTRON
from engine.models.naive_bayes import NAIVE_BAYES
from engine.models.svm import SUPPORT_VECTOR_MACHINE
from engine.sources.columns import listed
from engine.study.fields import Value
from engine.study.method import TrainingSettings

FAMILIES: dict[str, Family] = {
    "lr": LOGISTIC_REGRESSION,
    "woe": WEIGHTS_OF_EVIDENCE,
    "fr": FREQUENCY_RATIO,
    "nb": NAIVE_BAYES,
    "gam": SPLINE_GAM,
    "gbm": GRADIENT_BOOSTING,
    "sgb": STOCHASTIC_BOOSTING,
    "xgboost": XGBOOST,
    "catboost": CATBOOST,
    "rf": RANDOM_FOREST,
    "mlp": PERCEPTRON,
    "knn": NEAREST_NEIGHBOURS,
    "svm": SUPPORT_VECTOR_MACHINE,
}


READABLE_MODELS = ("lr", "woe", "fr", "nb", "gam")  # each is a sum of one term for each factor


def parameters_of(model: str) -> dict[str, Parameter]:
    return FAMILIES[model].parameters if model in FAMILIES else {}


def _parameter(model: str, name: str) -> Parameter:
    parameters = parameters_of(model)
    if name.lower() not in parameters:
        raise InputError(
            _("The model {model} has no setting {name}.").format(model=model, name=name),
            _("Choose one of: {names}.").format(names=listed(parameters)) if parameters else _("It has none."),
        )
    return parameters[name.lower()]


def fixed_params(model: str, settings: TrainingSettings) -> Params:
    """The defaults, under whatever the study sets."""
    own = settings.params.get(model, {})  # type: ignore[call-overload]
    defaults = {name: parameter.default for name, parameter in parameters_of(model).items()}
    return defaults | {
        name.lower(): _parameter(model, name).checked(value, f"{model}.{name}") for name, value in own.items()
    }


def search_values(model: str, settings: TrainingSettings) -> dict[str, list[Value]]:
    """The values to try for each setting that is searched. One that the study fixes is not, unless it has a range."""
    fixed = {name.lower() for name in settings.params.get(model, {})}  # type: ignore[call-overload]
    values = {
        name: list(known.search) for name, known in parameters_of(model).items() if known.search and name not in fixed
    }
    for name, own in settings.ranges.get(model, {}).items():  # type: ignore[call-overload]
        checked = dict.fromkeys(_parameter(model, name).checked(value, f"{model}.{name}") for value in own)
        values[name.lower()] = list(checked) if isinstance(own[0], str) else sorted(checked)
    return values
