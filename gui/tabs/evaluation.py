"""Step 5: how good the map is, and why."""

from engine.core.i18n import N_, _
from engine.reports.explanation_topics import EXPLANATION_TOPICS
from engine.reports.map_topics import TRUST_TOPICS
from engine.reports.score_topics import SCORE_TOPICS
from engine.study.inputs import InventorySettings, LayerSource
from gui.session import Session
from gui.tabs.tab import Tab
from gui.widgets.basics import Collapsible
from gui.widgets.files import FileSlot
from gui.widgets.forms import StudyForm
from gui.widgets.topic_browser import TopicBrowser


class EvaluationTab(Tab):
    name, title = "Evaluation", N_("Evaluation")
    purpose = N_("See how good each model is, why it says what it says, and where not to trust it.")
    steps = ("scores", "area_scores", "importance", "explanation")
    notices_of = ("training", "surface", "check")

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        topics = {
            key: topic for key, topic in (SCORE_TOPICS | EXPLANATION_TOPICS | TRUST_TOPICS).items() if key != "searches"
        }
        self.browser = TopicBrowser(session, topics, with_list=False)
        self._order = StudyForm(session, "check", "official_order")
        self._check = Collapsible(
            _("Check against new events"),
            FileSlot(session, "check.events", InventorySettings, _("Later inventory")),
            FileSlot(
                session, "check.official_map", LayerSource, _("Official map"), _("A raster or polygons with classes.")
            ),
            self._order,
            FileSlot(
                session,
                "check.earlier_edition",
                LayerSource,
                _("Earlier edition"),
                _("A raster of classes, numbered from 1."),
            ),
        )
        settings = Collapsible(_("Settings"), StudyForm(session, "evaluation", "threshold sloping_deg explained_rows"))
        self.arrange([self.browser.list, self._check, settings], self.browser)

    def refresh(self) -> None:
        self._check.setVisible(not self.session.study.table)
        self._order.setVisible(bool(self.session.study.check.official_map))
        super().refresh()
        topics = self.browser.list
        topics.setFixedHeight(topics.count() * max(topics.sizeHintForRow(0), 0) + 6)
