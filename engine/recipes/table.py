"""The recipe for a ready table of samples. It has scores and a report, but no map."""

from engine.core.i18n import N_, _
from engine.core.progress import Progress
from engine.recipes.learned import explain_model, score_models, train_models, weigh_factors, with_data_check
from engine.recipes.step import Recipe, step
from engine.results import Results
from engine.samples.records import Samples
from engine.samples.tabled import table_samples
from engine.sources.columns import answers_set
from engine.study.settings import Study


@step(Results.samples, N_("Drawing the samples"), settings=("seed", "validation", "table"), method=2)
def read_table(study: Study, _results: Results, _progress: Progress) -> Samples:
    """Reads the table's rows as samples, and splits them."""
    with answers_set("table"):
        return with_data_check(table_samples(study))


def _lacks(study: Study) -> str:
    if study.area.dem or study.factors or study.inventory:
        return _("A study has either a table of samples, or layers and an inventory. Remove one of them.")
    return ""


TABLE = Recipe(
    "table",
    applies=lambda study: study.table is not None,
    steps=lambda _study: [read_table, train_models, score_models, weigh_factors, explain_model],
    lacks=_lacks,
)
