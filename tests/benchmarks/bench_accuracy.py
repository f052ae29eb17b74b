"""How good and how steady the maps are on the real study areas."""

import itertools

import numpy as np

from engine.core.progress import SILENT
from engine.maps.reach import WITHIN_REACH, map_reach, tops_and_toes
from engine.project.project import Project
from engine.results import Results
from engine.study.settings import Study
from engine.workflow.runner import Runner
from tests.benchmarks.harness import SHARED_DATA, Row, empty_cache, timed
from tests.benchmarks.inputs import WASATCH, balakot, wasatch


def run_steps(study, *steps):
    return timed(Runner(Project(study)).run, steps)


def aucs(found, part):
    return ", ".join(f"{name} {getattr(own, part)['auc']:.3f}" for name, own in found.scores.runs.items())


def run():
    with empty_cache():
        table = {"path": SHARED_DATA / "ecuador" / "lsl.csv", "label": "lslpts"}
        for split in ("random", "spatial"):
            study = Study(table=table, validation={"split": split, "repeats": 100}, training={"runs": "lr"})
            found, seconds = run_steps(study, Results.scores)
            yield Row(
                f"Ecuador, 100 repeats, {split}", seconds, note=f"{aucs(found, 'cv')}; training {aucs(found, 'train')}"
            )
        found, seconds = run_steps(Study(table=table, validation={"repeats": 20}), Results.scores)
        yield Row("Ecuador, 20 repeats, spatial", seconds, note=aucs(found, "cv"))

        runs = [run_steps(balakot().but(seed=seed), Results.scores, Results.susceptibility) for seed in range(5)]
        found, seconds = runs[0]
        yield Row(
            "Balakot", seconds, note="; ".join(f"{part} {aucs(found, part)}" for part in ("cv", "test", "random"))
        )
        maps = [own.susceptibility.classes.map.raster.read() for own, _seconds in runs]
        changes = [(one != other).mean() for one, other in itertools.combinations(maps, 2)]
        winners = [own.training.winner for own, _seconds in runs]
        note = f"{winners}; cells that change class between two seeds: "
        note += f"mean {np.mean(changes):.1%}, most {max(changes):.1%}"
        yield Row("Balakot, five seeds", sum(seconds for _found, seconds in runs), note=note)

        found, seconds = run_steps(
            balakot().but(validation={"split": "time", "test_from": 2007}), Results.scores, Results.captures
        )
        later, areas = (
            found.captures.runs[found.training.winner].held_out,
            found.captures.runs[found.training.winner].areas_km2,
        )
        note = f"{found.training.winner} wins; cv {aucs(found, 'cv')}; later {aucs(found, 'test')}"
        note += f"; {later.sum():.0f} later events"
        yield Row(
            "Balakot, trained up to 2006",
            seconds,
            note=f"{note} by class {(later / later.sum()).round(3)} on {(areas / areas.sum()).round(3)}",
        )

        found, seconds = run_steps(wasatch().set("area.dem", WASATCH / "dem_tricanyon.tif"), Results.reach)
        toes = tops_and_toes(found.inventory, found.area.dem)[1][:2].astype(int)
        alone = map_reach(found.area, lambda tile: found.sieved_classes.read(tile) >= 4, 25, SILENT)
        low_share = (found.susceptibility.classes.map.raster.at(*toes) <= 2).mean()
        notes = [f"{found.training.winner}; {low_share:.0%} of the toes rate low"]
        for title, reach in (("from the classes alone", alone.map), ("with the events' heads", found.reach.map)):
            covered, land = (
                (reach.raster.at(*toes) == WITHIN_REACH).mean(),
                reach.areas_km2[WITHIN_REACH] / reach.areas_km2.sum(),
            )
            notes.append(f"{title} {covered:.1%} of the toes on {land:.1%} of the land")
        yield Row("Wasatch, reach", seconds, note="; ".join(notes))
