"""What the report says, as a list of blocks. `pdf` and `word` lay them out."""

import io
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from PIL import Image

from engine.core.i18n import _
from engine.core.progress import Progress
from engine.factors.terrain import factor_label
from engine.reports.data_topics import DATA_TOPICS, SCREENING_TOPICS
from engine.reports.exhibit import Draw, Table, Topic, View, render
from engine.reports.explanation_topics import EXPLANATION_TOPICS
from engine.reports.map_figure import layers_of, maps_of
from engine.reports.map_topics import MAP_TOPICS, TRUST_TOPICS
from engine.reports.score_topics import SCORE_TOPICS, settings_text, verdict
from engine.reports.sheet import LIMITS, edition_date, hazard_title, sources_text, stamp
from engine.search.catalogue import model_label, run_label
from engine.study.method import split_run_name
from engine.study.settings import chosen_settings

TOPICS = DATA_TOPICS | SCREENING_TOPICS | SCORE_TOPICS | EXPLANATION_TOPICS | MAP_TOPICS | TRUST_TOPICS
PAGE_WIDTH_IN = 6.7
_DPI = 150
_MOST_ROWS = 400
_FACTORS_A_PAGE = 6
_FACTORS_IN_DETAIL = 3


@dataclass(frozen=True)
class Text:
    style: Literal["title", "subtitle", "chapter", "section", "body", "bullet", "caption"]
    text: str


@dataclass(frozen=True)
class Picture:
    jpeg: bytes
    height_in: float


@dataclass(frozen=True)
class _Drawing:
    draw: Draw
    height_in: float


Block = Text | Picture | Table
_Planned = Text | _Drawing | Table


def is_available(topic: Topic, view: View) -> bool:
    return all(getattr(view.found, need) is not None for need in topic.needs)


def report_blocks(
    view: View, fingerprints: dict[str, str], versions: dict[str, str], progress: Progress
) -> list[Block]:
    """`fingerprints` is by file name."""
    planned = [
        *_opening(view),
        *_data(view),
        *_method(view),
        *_findings(view),
        *_repeating(view, fingerprints, versions),
    ]
    blocks: list[Block] = []
    for done, block in enumerate(planned):
        progress(done / len(planned))
        if isinstance(block, _Drawing):
            stream = io.BytesIO()
            pixels = render(block.draw, (PAGE_WIDTH_IN, block.height_in), _DPI)
            Image.fromarray(pixels[..., :3]).save(stream, "JPEG", quality=90, subsampling=0)
            blocks.append(Picture(stream.getvalue(), block.height_in))
        else:
            blocks.append(block)
    return blocks


def _exhibit(view: View, key: str, with_table: bool = True, with_caption: bool = True) -> Iterator[_Planned]:
    topic = TOPICS[key]
    if is_available(topic, view) and (exhibit := topic.make(view)):
        yield Text(
            "section", _(topic.title) + (f": {view.factor_labels[view.factor]}" if "factor" in topic.varies_by else "")
        )
        if with_caption:
            yield Text("caption", exhibit.caption)
        if exhibit.draw:
            yield _Drawing(exhibit.draw, min(exhibit.height_in, 8))
        if exhibit.table and (with_table or not exhibit.draw):
            yield replace(exhibit.table, rows=exhibit.table.rows[:_MOST_ROWS])
            if len(exhibit.table.rows) > _MOST_ROWS:
                yield Text("caption", _("The table goes on in the exported spreadsheet."))


def _opening(view: View) -> Iterator[_Planned]:
    study = view.study
    yield Text("title", study.name or hazard_title(study))
    parts = (
        study.name and hazard_title(study),
        stamp(study),
        study.report.author,
        study.report.organisation,
        edition_date(study),
    )
    yield Text("subtitle", " · ".join(filter(None, parts)))
    if view.found.classes:
        yield Text("body", _(LIMITS))
    yield from _exhibit(view, "zoning")
    yield Text("section", _("How far it can be trusted"))
    yield Text("body", " ".join(verdict(view)))
    if notices := view.found.notices():
        yield Text("section", _("Warnings"))
        yield from (Text("bullet", str(found)) for found in notices)
    yield from _exhibit(view, "corrections")
    yield Text("section", _("Signature"))
    yield Table(
        [_("Author"), _("Organisation"), _("Date"), _("Signature")],
        [(study.report.author, study.report.organisation, edition_date(study), "\n\n")],
    )


def _data(view: View) -> Iterator[_Planned]:
    yield Text("chapter", _("Data"))
    yield Text("body", f"{_('Sources')}: {sources_text(view.study)}")
    for key in ("layers", "events"):
        yield from _exhibit(view, key)
    if stack := view.found.factors:
        yield Text("section", _("Factors"))
        keys = [f"factor {column.name}" for column in stack.columns]
        for first in range(0, len(keys), _FACTORS_A_PAGE):
            some = keys[first : first + _FACTORS_A_PAGE]
            row_in = min(0.3 + 2.3 * stack.grid.height / stack.grid.width, 2.7)
            yield _Drawing(maps_of(view, layers_of(view, *some)[: len(some)]), row_in * -(-len(some) // 2))
    yield from _exhibit(view, "statistics")
    for key in ("pearson", "inflation", "associations", *["components"] * view.study.features.pca):
        yield from _exhibit(view, key, with_table=False)


def _method(view: View) -> Iterator[_Planned]:
    samples, run = view.found.samples, view.run
    used = [factor_label(column) for column in samples.columns if column.name not in view.study.features.exclude]
    yield Text("chapter", _("Method"))
    text = _(
        "The models learn from {events} samples of events and {others} of non-events, described by these factors: "
        "{factors}."
    )
    yield Text(
        "body", text.format(events=samples.is_event.sum(), others=(~samples.is_event).sum(), factors=", ".join(used))
    )
    text = _(
        "Each was cross-validated on {folds} folds (repeats: {repeats}), with all preprocessing fitted inside each "
        "fold. The winner is the simplest model within one standard error of the best: {winner}."
    )
    yield Text(
        "body",
        text.format(folds=samples.fold_count, repeats=len(samples.folds), winner=run_label(view.found.training.winner)),
    )
    details = f" ({own})" if (own := settings_text(run)) else ""
    yield Text(
        "body", _("This report is about {model}.").format(model=model_label(split_run_name(run.name)[0]) + details)
    )
    for key in ("split", "searches"):
        yield from _exhibit(view, key)


def _findings(view: View) -> Iterator[_Planned]:
    yield Text("chapter", _("Scores"))
    yield from _exhibit(view, "summary", with_caption=False)
    for key in ("roc", "confusion", "rates", "calibration", "folds", "all_scores"):
        yield from _exhibit(view, key, with_table=False)
    yield Text("chapter", _("Explanation"))
    for key in ("influence", "beeswarm", "importance"):
        yield from _exhibit(view, key, with_table=key == "importance")
    for rank, factor in enumerate(view.found.explanation.ranking[:_FACTORS_IN_DETAIL]):
        for key in ("dependence", "evidence"):
            yield from _exhibit(replace(view, factor=factor), key, with_table=False, with_caption=not rank)
    if view.found.classes:
        yield Text("chapter", _("Maps and tables"))
        for key in (*MAP_TOPICS, *TRUST_TOPICS):
            if key not in ("zoning", "corrections"):
                yield from _exhibit(view, key, with_table=key != "model_captures")


def _flattened(value: object, key: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and any(isinstance(item, dict) for item in value):
        value = dict(enumerate(value, 1))
    if isinstance(value, dict):
        for name, item in value.items():
            yield from _flattened(item, f"{key}.{name}".lstrip("."))
    else:
        yield (
            key,
            ", ".join(
                str(getattr(item, "name", item))[:200]
                for item in (value if isinstance(value, list | tuple) else [value])
            ),
        )


def _repeating(view: View, fingerprints: dict[str, str], versions: dict[str, str]) -> Iterator[_Planned]:
    yield Text("chapter", _("To repeat this run"))
    yield Text(
        "body",
        _(
            "Open the project file, or run it with “versant run”. The same files, settings and seed give the same "
            "map. These settings differ from the defaults:"
        ),
    )
    yield Table(
        [_("Setting"), _("Value")],
        list(_flattened({"seed": view.study.seed} | chosen_settings(view.study)))[:_MOST_ROWS],
    )
    yield Table([_("File"), _("Fingerprint")], [(name, digest[:24]) for name, digest in fingerprints.items()])
    yield Text("caption", ", ".join(f"{name} {version}" for name, version in versions.items()))
