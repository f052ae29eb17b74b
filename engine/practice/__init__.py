"""A made-up study to learn on. Its events follow a known rule, so it also tests the whole workflow."""
