"""A question about a layer, asked by code that does not know where in the study that layer stands."""

from collections.abc import Mapping

from engine.core.errors import InputError


class LayerQuestionError(InputError):
    """One of a layer's own settings, such as "band", must be set. `answers` maps a label to each likely value."""

    def __init__(self, problem: str, remedy: str, setting: str, answers: Mapping[str, object]) -> None:
        super().__init__(problem, remedy)
        self.setting = setting
        self.answers = answers

    def offer_fixes(self, layer_key: str) -> None:
        """Give each answer a fix, for the layer at a dotted key such as "factors.2"."""
        self.fixes = {label: (f"{layer_key}.{self.setting}", value) for label, value in self.answers.items()}
