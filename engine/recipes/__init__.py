"""The kinds of study. Each recipe is a list of steps in one file, and no other file asks which kind a study is."""
