"""The one error that users are meant to see."""


class InputError(Exception):
    """A problem that the user can fix, in their language. Any other exception is our bug."""

    def __init__(self, problem: str, remedy: str, fixes: dict[str, tuple[str, object]] | None = None) -> None:
        """Say what is wrong and what to do about it.

        `fixes` are edits that would mend it, which the window offers. Each maps a label to a setting and its value.
        """
        super().__init__(problem, remedy)
        self.problem = problem
        self.remedy = remedy
        self.fixes = fixes or {}
        self.analysis = ""  # in which it arose, if the project has several

    def __str__(self) -> str:
        text = f"{self.problem} {self.remedy}"
        return f"{self.analysis}: {text}" if self.analysis else text


class MissingCrsError(InputError):
    """A file's CRS is absent or cannot be right. The window offers to set it in place."""

    def __init__(self, file: str, problem: str, remedy: str, likely: str = "") -> None:
        super().__init__(problem, remedy)
        self.file = file
        self.likely = likely  # the CRS that the coordinates suggest, if any
