"""The steps of a study, in order, and what runs them. The window and the command line both start here."""
