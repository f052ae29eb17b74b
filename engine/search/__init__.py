"""The optimizers, the evaluator that they share, and the training of a study's runs."""
