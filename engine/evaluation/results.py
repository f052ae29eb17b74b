"""Everything that a study has found: one field for each step of the workflow."""

from pydantic import Field

from engine.core.raster import Raster
from engine.core.records import Notice, Record, fields_of
from engine.evaluation.capture import AreaScores, Captures
from engine.evaluation.explanation import Explanation, Importance
from engine.evaluation.later_check import LaterCheck
from engine.evaluation.scores import Scores
from engine.evaluation.trust import Trust
from engine.factors.records import Area, FactorStack
from engine.maps.classes import Classes, CodedMap, Reach
from engine.maps.districts import Districts
from engine.maps.exposure import Exposure
from engine.maps.index import IndexMap
from engine.maps.scenarios import Scenarios
from engine.models.fitted import Model
from engine.samples.records import Inventory, Samples
from engine.search.records import Training, TrainingRun
from engine.study.method import RunName


class Delivered(Record):
    run: RunName
    model: Model = Field(discriminator="kind")


class Results(Record):
    area: Area | None = None
    inventory: Inventory | None = None
    factors: FactorStack | None = None
    samples: Samples | None = None
    training: Training | None = None
    scores: Scores | None = None
    area_scores: AreaScores | None = None
    importance: Importance | None = None
    explanation: Explanation | None = None
    delivered: Delivered | None = None
    surface: IndexMap | None = None
    classes: Classes | None = None
    captures: Captures | None = None
    zones: Raster | None = None
    reach: Reach | None = None
    zoning: CodedMap | None = None
    scenarios: Scenarios | None = None
    districts: Districts | None = None
    exposure: Exposure | None = None
    trust: Trust | None = None
    check: LaterCheck | None = None

    @property
    def mapped_run(self) -> TrainingRun:
        """The run whose model makes the map."""
        assert self.training and self.delivered
        return self.training.by_name[self.delivered.run]

    def notices(self, *steps: str) -> list[Notice]:
        """Of these steps, or of all."""
        results = (result for name, result in fields_of(self).items() if name in steps or not steps)
        return [found for result in results for found in getattr(result, "notices", ())]
