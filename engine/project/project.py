"""A project: a study, what has been found, and what that was found from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from engine.core.files import fingerprint
from engine.evaluation.results import Results
from engine.study.settings import Study


@dataclass(frozen=True)
class Project:
    study: Study = field(default_factory=Study)
    results: Results = field(default_factory=Results)  # stale ones too
    keys: Mapping[str, str] = field(default_factory=dict)  # of the step that gave each result
    fingerprints: Mapping[Path, str] = field(default_factory=dict)  # of each input, when it was last seen
    missing: tuple[Path, ...] = ()

    def with_inputs_checked(self) -> "Project":
        """After reading the inputs as they are now. One that has gone keeps its fingerprint, and so its results."""
        found = {path: fingerprint(path) for path in self.study.paths()}
        known = {**self.fingerprints, **{path: digest for path, digest in found.items() if digest}}
        return replace(self, fingerprints=known, missing=tuple(path for path, digest in found.items() if not digest))

    def relinked(self, lost: Path, found: Path) -> "Project":
        """Other missing inputs are looked for where the same move would have put them."""
        moves = {lost: found}
        for path in set(self.missing) - {lost}:
            pairs = zip(lost.parents, found.parents, strict=False)
            guesses = [new / path.relative_to(old) for old, new in pairs if path.is_relative_to(old)]
            moves[path] = next((guess for guess in (*guesses, found.parent / path.name) if guess.exists()), path)
        return replace(self, study=self.study.with_paths(lambda path: moves.get(path, path))).with_inputs_checked()
