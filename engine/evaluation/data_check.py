"""What the samples show to be wrong, before any training."""

import numpy as np

from engine.core.metrics import auc
from engine.core.records import Notice, notice
from engine.features.classing import class_label
from engine.samples.records import Samples
from engine.sources.columns import listed

GIVEAWAY_AUC = 0.98


def check_samples(samples: Samples) -> tuple[Notice, ...]:
    training, notices = ~samples.is_test, []
    is_event, halves = samples.is_event[training], np.arange(training.sum()) % 2 == 0
    for column, values in zip(samples.columns, samples.rows.values[training].T, strict=True):
        if not np.ptp(values):
            notices.append(notice("{name} is the same in all samples, so no model can use it.", name=column.name))
            continue
        if column.kind == "categorical":
            codes, place = np.unique(values, return_inverse=True)
            if unseen := [class_label(column, code) for code in column.classes if code not in codes]:
                notices.append(
                    notice(
                        "No sample lies in these classes of {name}, so the map is a guess there: {names}.",
                        name=column.name,
                        names=listed(unseen, 10),
                    )
                )
            events, rows = (np.bincount(place[halves], weights, len(codes)) for weights in (is_event[halves], None))
            values = ((events + 0.5) / (rows + 1))[place]  # learned on one half, and judged on the other
        if abs(auc(is_event[~halves], values[~halves]) - 0.5) > GIVEAWAY_AUC - 0.5:
            notices.append(
                notice(
                    "{name} alone tells events from non-events almost perfectly. If it was made from the inventory, "
                    "remove it: it gives the label away.",
                    name=column.name,
                )
            )
    return tuple(notices)
