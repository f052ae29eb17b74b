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
from engine.reports.explanation_topics import EXPLANATION_TOPICS
from engine.reports.items import Draw, ReportContext, Table, Topic, render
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


def is_available(topic: Topic, context: ReportContext) -> bool:
    return all(getattr(context.results, need) is not None for need in topic.needs)


def report_blocks(
    context: ReportContext, fingerprints: dict[str, str], versions: dict[str, str], progress: Progress
) -> list[Block]:
    """`fingerprints` is by file name."""
    planned = [
        *_opening(context),
        *_data(context),
        *_method(context),
        *_findings(context),
        *_repeating(context, fingerprints, versions),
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


def _item(context: ReportContext, key: str, with_table: bool = True, with_caption: bool = True) -> Iterator[_Planned]:
    topic = TOPICS[key]
    if is_available(topic, context) and (item := topic.make(context)):
        yield Text(
            "section",
            _(topic.title) + (f": {context.factor_labels[context.factor]}" if "factor" in topic.varies_by else ""),
        )
        if with_caption:
            yield Text("caption", item.caption)
        if item.draw:
            yield _Drawing(item.draw, min(item.height_in, 8))
        if item.table and (with_table or not item.draw):
            yield replace(item.table, rows=item.table.rows[:_MOST_ROWS])
            if len(item.table.rows) > _MOST_ROWS:
                yield Text("caption", _("The table goes on in the exported spreadsheet."))


def _opening(context: ReportContext) -> Iterator[_Planned]:
    study = context.study
    yield Text("title", study.name or hazard_title(study))
    parts = (
        study.name and hazard_title(study),
        stamp(study),
        study.report.author,
        study.report.organisation,
        edition_date(study),
    )
    yield Text("subtitle", " · ".join(filter(None, parts)))
    if context.results.classes:
        yield Text("body", _(LIMITS))
    yield from _item(context, "zoning")
    yield Text("section", _("How far it can be trusted"))
    yield Text("body", " ".join(verdict(context)))
    if notices := context.results.notices():
        yield Text("section", _("Warnings"))
        yield from (Text("bullet", str(found)) for found in notices)
    yield from _item(context, "corrections")
    yield Text("section", _("Signature"))
    yield Table(
        [_("Author"), _("Organisation"), _("Date"), _("Signature")],
        [(study.report.author, study.report.organisation, edition_date(study), "\n\n")],
    )


def _data(context: ReportContext) -> Iterator[_Planned]:
    yield Text("chapter", _("Data"))
    yield Text("body", f"{_('Sources')}: {sources_text(context.study)}")
    for key in ("layers", "events"):
        yield from _item(context, key)
    if stack := context.results.factors:
        yield Text("section", _("Factors"))
        keys = [f"factor {column.name}" for column in stack.columns]
        for first in range(0, len(keys), _FACTORS_A_PAGE):
            some = keys[first : first + _FACTORS_A_PAGE]
            row_in = min(0.3 + 2.3 * stack.grid.height / stack.grid.width, 2.7)
            yield _Drawing(maps_of(context, layers_of(context, *some)[: len(some)]), row_in * -(-len(some) // 2))
    yield from _item(context, "statistics")
    for key in ("pearson", "inflation", "associations", *["components"] * context.study.features.pca):
        yield from _item(context, key, with_table=False)


def _method(context: ReportContext) -> Iterator[_Planned]:
    samples, run = context.results.samples, context.run
    used = [factor_label(column) for column in samples.columns if column.name not in context.study.features.exclude]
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
        text.format(
            folds=samples.fold_count, repeats=len(samples.folds), winner=run_label(context.results.training.winner)
        ),
    )
    details = f" ({own})" if (own := settings_text(run)) else ""
    yield Text(
        "body", _("This report is about {model}.").format(model=model_label(split_run_name(run.name)[0]) + details)
    )
    for key in ("split", "searches"):
        yield from _item(context, key)


def _findings(context: ReportContext) -> Iterator[_Planned]:
    yield Text("chapter", _("Scores"))
    yield from _item(context, "summary", with_caption=False)
    for key in ("roc", "confusion", "rates", "calibration", "folds", "all_scores"):
        yield from _item(context, key, with_table=False)
    yield Text("chapter", _("Explanation"))
    for key in ("influence", "beeswarm", "importance"):
        yield from _item(context, key, with_table=key == "importance")
    for rank, factor in enumerate(context.results.explanation.ranking[:_FACTORS_IN_DETAIL]):
        for key in ("dependence", "evidence"):
            yield from _item(replace(context, factor=factor), key, with_table=False, with_caption=not rank)
    if context.results.classes:
        yield Text("chapter", _("Maps and tables"))
        for key in (*MAP_TOPICS, *TRUST_TOPICS):
            if key not in ("zoning", "corrections"):
                yield from _item(context, key, with_table=key != "model_captures")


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


def _repeating(context: ReportContext, fingerprints: dict[str, str], versions: dict[str, str]) -> Iterator[_Planned]:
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
        list(_flattened({"seed": context.study.seed} | chosen_settings(context.study)))[:_MOST_ROWS],
    )
    yield Table([_("File"), _("Fingerprint")], [(name, digest[:24]) for name, digest in fingerprints.items()])
    yield Text("caption", ", ".join(f"{name} {version}" for name, version in versions.items()))
