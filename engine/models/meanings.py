"""What the models' settings do, in plain words. A name means the same in every family."""

from engine.core.i18n import N_

PARAMETER_HELP = {
    "trees": N_("More trees fit more detail, and take longer."),
    "rate": N_("How much each step corrects. Smaller steps are safer, but more are needed."),
    "depth": N_("How many questions a tree may ask in a row. Deep trees can learn noise."),
    "splits": N_("How many questions a tree may ask in all."),
    "rows_per_leaf": N_("Each answer must rest on this many samples. More gives a smoother map."),
    "rows_to_split": N_("A smaller group of samples is not divided further."),
    "row_share": N_("Each tree sees only this random share of the samples."),
    "factors_per_split": N_(
        "Each question chooses among this many random factors. 0 is the square root of their number."
    ),
    "factor_share": N_("Each question chooses among this random share of the factors."),
    "borders": N_("At how many values a factor may be cut."),
    "l2": N_("Holds the model back from strong effects. More gives a smoother map."),
    "c": N_("Higher follows the samples more closely, and lower gives a smoother map."),
    "kernel": N_("The shape of the border: linear is flat, and poly, rbf and sigmoid are curved."),
    "gamma": N_("Higher lets a curved border bend more sharply."),
    "knots": N_("More knots let each factor's curve bend more often."),
    "smoothing": N_("Widens each factor's spread, so that no rare value decides alone."),
    "metric": N_("How likeness is measured: euclidean, manhattan, chebyshev or minkowski."),
    "neighbours": N_("How many of the most similar samples vote. More gives a smoother map."),
    "layers": N_("More layers can learn more tangled rules, and need more samples."),
    "units": N_("Wider layers can learn more detail, and need more samples."),
    "epochs": N_("How many passes over the samples it may take."),
}
