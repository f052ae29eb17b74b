"""The one error that users are meant to see."""


class InputError(Exception):
    """A problem that the user can fix, in their language. Any other exception is our bug."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(problem, remedy)
        self.problem, self.remedy = problem, remedy

    def __str__(self) -> str:
        return f"{self.problem} {self.remedy}"


class MissingCrsError(InputError):
    """A file's CRS is absent or cannot be right. The window offers to set it in place."""

    def __init__(self, file: str, problem: str, remedy: str, likely: str = "") -> None:
        super().__init__(problem, remedy)
        self.file, self.likely = file, likely
