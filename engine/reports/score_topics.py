"""Exhibits of how good the models are."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from engine.core.i18n import N_, _
from engine.core.metrics import METRIC_LABELS, Confusion, auc, roc_curve
from engine.core.records import Array
from engine.evaluation.capture import rate_curve
from engine.evaluation.scores import grade, judged_rows
from engine.models.catalogue import parameters_of
from engine.reports.items import ACCENT, INK, MUTED, WARM, ReportContext, ReportItem, Table, Topic
from engine.reports.layer_makers import split_layer
from engine.reports.map_figure import map_of
from engine.samples.records import Samples
from engine.search.catalogue import run_label
from engine.search.evaluator import objective_score
from engine.search.records import TrainingRun
from engine.search.validation import fold_scores, paired_gap
from engine.study.method import BASELINE_RUN, split_run_name


def _judged_name(samples: Samples) -> str:
    return _("Test set") if samples.is_test.any() else _("Held-out folds")


def verdict(context: ReportContext) -> list[str]:
    """What the scores of one model mean, in plain words."""
    samples, run, everyone = context.results.samples, context.run, context.results.scores.runs
    own, name = everyone[run.name], run_label(run.name)
    how = _("at random") if samples.split == "random" else _("by space")
    lines = [
        _(
            "{model} is {grade}: its AUC is {auc:.2f} ± {deviation:.2f} in cross-validation {how}. It rates an event "
            "above a non-event {percent:.0f} times in 100."
        ).format(
            model=name,
            grade=grade(own.cv["auc"]),
            auc=own.cv["auc"],
            deviation=own.cv_deviation["auc"],
            how=how,
            percent=100 * own.cv["auc"],
        )
    ]
    if run.history or any(context.results.training.by_name[member].history for member in run.members):
        lines.append(_("It was tuned on the same folds, so that figure is a little optimistic."))
    if own.test:
        text = (
            _("On the later events it scores {auc:.2f} (95% interval {low:.2f} to {high:.2f}).")
            if samples.split == "time"
            else _("On the test set, which chose nothing, it scores {auc:.2f} (95% interval {low:.2f} to {high:.2f}).")
        )
        lines.append(text.format(auc=own.test["auc"], low=own.low["auc"], high=own.high["auc"]))
    if run.name != BASELINE_RUN and BASELINE_RUN in everyone:
        gap, error = paired_gap(np.array(own.fold_auc), np.array(everyone[BASELINE_RUN].fold_auc), samples.fold_count)
        if gap < -error:
            lines.append(_("Logistic regression is better, by {gap:.3f}.").format(gap=-gap))
        elif gap > error and own.above_baseline[0] > 0:
            lines.append(_("It is really better than logistic regression, by {gap:.3f}.").format(gap=gap))
        else:
            lines.append(
                _("It is not clearly better than logistic regression: the difference is {gap:+.3f}.").format(gap=gap)
            )
    elif run.name == context.results.training.winner and len(everyone) > 1:
        lines.append(_("No other model is clearly better, so the simplest one wins."))
    if samples.split != "random":
        lines.append(_("A random split, as many papers use, gives {auc:.2f}.").format(auc=own.random["auc"]))
        if own.random["auc"] > own.cv["auc"]:
            lines.append(_("That flatters, because neighbouring samples then lie on both sides."))
    else:
        lines.append(
            _("The samples are split at random. Neighbours then lie on both sides, which flatters the scores.")
        )
    if own.sloping_auc is not None:
        lines.append(
            _("On slopes of {slope:g}° or more the AUC is {auc:.2f}. Flat land is easy for any model.").format(
                slope=context.study.evaluation.sloping_deg, auc=own.sloping_auc
            )
        )
    return lines


def summary(context: ReportContext) -> ReportItem:
    scores, names = context.results.scores.runs, list(context.results.scores.runs)

    def draw(figure: Figure) -> None:
        axes, places = figure.subplots(), np.arange(len(names))
        runs = list(scores.values())
        axes.errorbar(
            [own.cv["auc"] for own in runs],
            places - 0.14,
            xerr=[own.cv_deviation["auc"] for own in runs],
            fmt="o",
            color=ACCENT,
            label=_("Cross-validation ± deviation"),
        )
        if runs[0].test:
            axes.hlines(places + 0.14, [own.low["auc"] for own in runs], [own.high["auc"] for own in runs], WARM)
            axes.plot(
                [own.test["auc"] for own in runs],
                places + 0.14,
                "s",
                color=WARM,
                label=_("Test, with its 95% interval"),
            )
        axes.plot([own.random["auc"] for own in runs], places, "x", color=MUTED, label=_("Random split"))
        axes.set_yticks(places, map(run_label, names))
        axes.get_yticklabels()[names.index(context.run.name)].set_fontweight("bold")
        axes.set(
            xlabel=_("AUC: 0.5 is chance, and 1 is perfect"),
            ylim=(len(names) - 0.5, -0.5),
            xlim=(min(axes.get_xlim()[0], 0.5), 1),
        )
        axes.grid(axis="x", color="#e4e7eb")
        figure.legend(loc="outside upper center", ncols=3)

    header = [
        _("Model"),
        _("Training"),
        _("Cross-validation"),
        "±",
        _("Test"),
        _("from"),
        _("to"),
        _("Random split"),
        _("Sloping ground"),
    ]
    rows = [
        (
            run_label(name),
            own.train["auc"],
            own.cv["auc"],
            own.cv_deviation["auc"],
            own.test.get("auc"),
            *(limit["auc"] if own.test else None for limit in (own.low, own.high)),
            own.random["auc"],
            own.sloping_auc,
        )
        for name, own in scores.items()
    ]
    table = Table(header, rows, [".3f"]).without_empty_columns()
    return ReportItem(" ".join(verdict(context)), draw, table, 1.3 + 0.3 * len(names))


def all_scores(context: ReportContext) -> ReportItem:
    samples = context.results.samples
    parts = {
        "train": _("training"), "cv": _("cross-validation"), "cv_deviation": _("its deviation"), "test": _("test"),
        "low": _("interval from"), "high": _("interval to"), "random": _("random split"),
    }  # fmt: skip
    rows = [
        (run_label(name), label, *getattr(own, part).values())
        for part, label in parts.items()
        for name, own in context.results.scores.runs.items()
        if getattr(own, part)
    ]
    caption = _(
        "An index of {threshold:g} or more counts as a predicted event. The 95% intervals are for this part: {part}. "
        "They come from resampling whole blocks or events."
    )
    table = Table([_("Model"), _("Part"), *map(_, METRIC_LABELS.values())], rows, [".3f"])
    return ReportItem(
        caption.format(threshold=context.study.evaluation.threshold, part=_judged_name(samples)), table=table
    )


def square_axes(axes: Axes, title: str, x: str, y: str) -> None:
    axes.plot([0, 1], [0, 1], ":", color=MUTED, linewidth=0.8)
    axes.set(xlim=(0, 1), ylim=(0, 1.005), aspect=1, title=title, xlabel=x, ylabel=y)
    axes.legend(loc="lower right", fontsize=7.5, labelspacing=0.25)


def _overlay(context: ReportContext, axes: Axes, curve_of: Any) -> None:
    for run in context.results.training.runs:
        x, y = curve_of(run)
        some = np.linspace(0, len(x) - 1, min(len(x), 1000)).astype(int)
        axes.plot(
            x[some],
            y[some],
            linewidth=2.2 if run is context.run else 1,
            label=f"{run_label(run.name)}  {np.trapezoid(y, x):.3f}",
        )


def _sides(samples: Samples) -> list[tuple[str, Array, str]]:
    """The name, the rows and the field of their scores, for training and for the judged part."""
    return [(_("Training"), ~samples.is_test, "fitted"), (_judged_name(samples), judged_rows(samples), "unseen")]


def roc(context: ReportContext) -> ReportItem:
    samples = context.results.samples

    def draw(figure: Figure) -> None:
        for axes, (title, rows, field) in zip(figure.subplots(1, 2), _sides(samples), strict=True):
            _overlay(
                context,
                axes,
                lambda run, rows=rows, field=field: roc_curve(samples.is_event[rows], getattr(run, field)[rows]),
            )
            square_axes(axes, title, _("False alarms"), _("Events found"))

    return ReportItem(
        _(
            "The further a curve bends to the top left, the better. A wide gap between the two sides means that the "
            "model has memorised its samples."
        ),
        draw,
        height_in=3.5,
    )


def rates(context: ReportContext) -> ReportItem | None:
    samples, area = context.results.samples, context.results.area_scores.runs
    surveyed = (samples.area_nearest_row >= 0) | (samples.split == "time")  # ground that nobody searched would flatter

    def draw(figure: Figure) -> None:
        titles = _("Success rate"), _("Prediction rate")
        for axes, title, (_title, rows, field) in zip(figure.subplots(1, 2), titles, _sides(samples), strict=True):
            weights = samples.event_weight * rows
            _overlay(
                context,
                axes,
                lambda run, weights=weights, field=field: rate_curve(
                    getattr(run, field), weights, area[run.name][surveyed]
                ),
            )
            square_axes(axes, title, _("Share of the area, highest index first"), _("Share of the events"))

    caption = _(
        "How many events lie on the most susceptible land: on the left those that the model trained on, and on the "
        "right those that it did not see."
    )
    return ReportItem(caption, draw, height_in=3.5) if area else None


def confusion(context: ReportContext) -> ReportItem:
    samples, threshold = context.results.samples, context.study.evaluation.threshold
    found = {
        title: Confusion.of(samples.is_event[rows], getattr(context.run, field)[rows], threshold)
        for title, rows, field in _sides(samples)
    }

    def draw(figure: Figure) -> None:
        for axes, (title, own) in zip(figure.subplots(1, 2), found.items(), strict=True):
            counts = np.array([[own.tp, own.fn], [own.fp, own.tn]])
            shares = counts / counts.sum(axis=1, keepdims=True)
            axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
            for (row, col), share in np.ndenumerate(shares):
                axes.text(
                    col,
                    row,
                    f"{counts[row, col]:.0f}\n" + _("{share:.1f}%").format(share=100 * share),
                    ha="center",
                    va="center",
                    fontsize=11,
                    color="white" if share > 0.55 else INK,
                )
            names = [_("event"), _("non-event")]
            axes.set(
                xticks=[0, 1],
                yticks=[0, 1],
                xticklabels=names,
                yticklabels=names,
                xlabel=_("Predicted"),
                ylabel=_("Observed"),
                title=title,
            )
            axes.spines[:].set_visible(False)

    header = [_("Part"), _("Events found"), _("Events missed"), _("False alarms"), _("Non-events found")]
    rows = [(title, own.tp, own.fn, own.fp, own.tn) for title, own in found.items()]
    caption = _(
        "{model} at a threshold of {threshold:g}. Percentages are of each row. A lower threshold misses fewer events, "
        "and raises more false alarms."
    )
    return ReportItem(
        caption.format(model=run_label(context.run.name), threshold=threshold), draw, Table(header, rows, [".0f"]), 2.7
    )


def calibration(context: ReportContext) -> ReportItem:
    samples, rows = context.results.samples, judged_rows(context.results.samples)
    is_event, scores = samples.is_event[rows], context.run.unseen[rows]
    weights = np.where(is_event, 1 / is_event.sum(), 1 / (~is_event).sum())
    bins = np.unique(np.searchsorted(np.quantile(scores, np.arange(1, 10) / 10), scores), return_inverse=True)[1]
    index, observed = (
        np.bincount(bins, weights * values) / np.bincount(bins, weights) for values in (scores, is_event)
    )

    def draw(figure: Figure) -> None:
        axes = figure.subplots()
        axes.plot(index, observed, "o-", color=ACCENT, label=run_label(context.run.name))
        square_axes(axes, _judged_name(samples), _("Index"), _("Share of events"))

    caption = _(
        "On the diagonal, an index of 0.8 means 80 events in 100 samples, where events and non-events are equally "
        "many. It is not the chance that a slope will fail."
    )
    return ReportItem(
        caption, draw, Table([_("Index"), _("Share of events")], list(zip(index, observed, strict=True)), [".3f"])
    )


def folds(context: ReportContext) -> ReportItem:
    samples, run = context.results.samples, context.run
    scores = fold_scores(run, samples)[: samples.fold_count]
    rows = [(_("fold {number}").format(number=fold + 1), score) for fold, score in enumerate(scores)]
    if samples.is_test.any():
        rows.append((_("test set"), auc(samples.is_event[samples.is_test], run.fitted[samples.is_test])))
    layer = split_layer("folds", "", samples, tuple(f"AUC {score:.2f}" for score in scores))
    draw = map_of(context, layer) if context.results.area and not context.study.map.model_from else None
    caption = _("The AUC of {model} on each fold when that was held out. Trust the model less where it is low.")
    return ReportItem(caption.format(model=run_label(run.name)), draw, Table([_("Part"), _("AUC")], rows, [".3f"]), 4)


def settings_text(run: TrainingRun) -> str:
    known = parameters_of(split_run_name(run.name)[0])
    parts = [
        f"{_(known[name].label) if name in known else name} {value if isinstance(value, str) else format(value, 'g')}"
        for name, value in run.params.items()
        if (name, run.params.get("kernel")) != ("gamma", "linear")
    ]
    return ", ".join(parts or map(run_label, run.members))


def search_table(runs: list[TrainingRun], samples: Samples, objective: str) -> Table:
    training, rows = ~samples.is_test, []
    for run in runs:
        found = run.history
        place = "{}; {}".format(*found.best_place) if found else ""
        fits = (int(found.is_new.sum()), int(found.is_new[: found.best + 1].sum())) if found else (None, None)
        on_training = objective_score(objective, samples.is_event[training], run.fitted[training], 0.5)
        # The search judges uncalibrated scores on the first repeat. The winner is chosen on the full validation.
        scores = found.best_so_far[-1] if found else None, on_training, fold_scores(run, samples, objective).mean()
        rows.append((run_label(run.name), place, *fits, run.seconds, *scores, settings_text(run)))
    header = [
        _("Run"),
        _("Best generation; candidate"),
        _("Distinct fits"),
        _("Fits to the best"),
        _("Seconds"),
        _("In the search"),
        _("Training"),
        _("Validation"),
        _("Settings"),
    ]
    return Table(header, rows, ["", "", "d", "d", ".1f", ".4f"]).without_empty_columns()


def searches(context: ReportContext) -> ReportItem:
    runs, objective = context.results.training.runs, context.study.training.objective
    label = _(METRIC_LABELS[objective])

    def draw(figure: Figure) -> None:
        left, right = figure.subplots(1, 2, sharey=True)
        for run in runs:
            if run.history:
                best = run.history.best_by_generation
                left.plot(
                    np.arange(len(best)) + 1, best, label=run_label(run.name), marker="." if len(best) < 30 else ""
                )
                right.step(run.history.is_new.cumsum(), run.history.best_so_far, where="post")
        curves = np.concatenate([line.get_ydata() for line in left.lines])
        margin = max(np.nanmax(curves) - np.nanmin(curves), 0.005)  # a poor first candidate would flatten the rest
        left.set_ylim(np.nanmin(curves) - margin / 2, np.nanmax(curves) + margin / 10)
        left.set(xlabel=_("Generation"), ylabel=label)
        left.xaxis.get_major_locator().set_params(integer=True)
        right.set(xlabel=_("Distinct fits"))
        figure.legend(loc="outside right upper")

    is_tuned = any(run.history for run in runs)
    caption = (
        _(
            "Scores are {objective}. Runs share their work, so compare optimizers by their distinct fits and not by "
            "their seconds."
        )
        if is_tuned
        else _("Scores are {objective}. No model was tuned.")
    )
    return ReportItem(
        caption.format(objective=label),
        draw if is_tuned else None,
        search_table(runs, context.results.samples, objective),
        2.6,
    )


SCORE_TOPICS = {
    "summary": Topic(N_("How good is it?"), summary, ("samples", "training", "scores"), ("run",)),
    "all_scores": Topic(N_("All scores"), all_scores, ("samples", "scores"), ("threshold",)),
    "roc": Topic(N_("ROC curves"), roc, ("samples", "training"), ("run",)),
    "confusion": Topic(N_("Confusion matrix"), confusion, ("samples", "training"), ("run", "threshold")),
    "rates": Topic(N_("Rate curves"), rates, ("samples", "training", "area_scores"), ("run",)),
    "calibration": Topic(N_("Calibration"), calibration, ("samples", "training"), ("run",)),
    "folds": Topic(N_("Scores of the folds"), folds, ("samples", "training"), ("run",)),
    "searches": Topic(N_("Searches"), searches, ("samples", "training")),
}
