"""What follows from an edit in the window."""

from engine.project.project import Project
from engine.recipes.catalogue import recipe_of, sets_own_classes
from engine.recipes.ground import make_factors
from engine.study.analyses import with_each_analysis, with_edit
from engine.study.products import LegendSettings
from engine.study.settings import Study


def edited_study(project: Project, analysis: str, edited: Study, shares_layers: bool = False) -> Study:
    """Returns the project's settings after an edit of one analysis, with no setting left stranded."""
    before = project.study.of_analysis(analysis)
    if edited.training != before.training:  # other searches get their minutes anew
        edited = edited.set("training.generations_reached", {})
    study = with_edit(project.study, analysis, _with_fitting_legend(edited), shares_layers)
    return with_each_analysis(study, _without_lost_names)


def _with_fitting_legend(study: Study) -> Study:
    """When the number of classes changes, the highest keep their names and actions."""
    if not sets_own_classes(study):
        return study
    count = study.classes.class_count
    legend = study.legend

    def fitted(texts: tuple[str, ...]) -> tuple[str, ...]:
        return (("",) * count + texts)[-count:] if texts else ()

    colours = legend.colours if len(legend.colours) == count else ()
    return study.but(legend=LegendSettings(names=fitted(legend.names), colours=colours, actions=fitted(legend.actions)))


def _without_lost_names(study: Study) -> Study:
    """A setting that names a removed factor or run could no longer be reached in the window."""
    if study.map.model not in study.training.all_runs:
        study = study.set("map.model", None)
    if make_factors not in recipe_of(study).steps(study):
        return study
    names = {*study.terrain.names(study.hazard), *(factor.name for factor in study.factors)}
    groups = {group: [name for name in members if name in names] for group, members in study.features.groups.items()}
    features = study.features.but(
        exclude=[name for name in study.features.exclude if name in names],
        groups={group: members for group, members in groups.items() if members},
    )
    strata = study.sampling.strata if study.sampling.strata in names else None
    return study.but(features=features, sampling=study.sampling.but(strata=strata))
