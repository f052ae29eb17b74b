"""The one error that users are meant to see."""


class InputError(Exception):
    """A problem that the user can fix, in their language. Any other exception is our bug."""

    def __init__(self, problem: str, remedy: str, ways: dict[str, tuple[str, object]] | None = None) -> None:
        """`ways` are edits that would mend it, which the window offers: by their label, a setting and its value."""
        super().__init__(problem, remedy)
        self.problem, self.remedy, self.ways = problem, remedy, ways or {}

    def __str__(self) -> str:
        return f"{self.problem} {self.remedy}"


class MissingCrsError(InputError):
    """A file's CRS is absent or cannot be right. The window offers to set it in place."""

    def __init__(self, file: str, problem: str, remedy: str, likely: str = "") -> None:
        super().__init__(problem, remedy)
        self.file, self.likely = file, likely
