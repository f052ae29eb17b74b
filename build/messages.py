"""Brings the translation catalogues up to date with the source: `python3 build/dev.py messages`."""

import ast
import io
from pathlib import Path

from babel.messages import Catalog, pofile

ROOT = Path(__file__).resolve().parents[1]
CATALOGUES = ROOT / "resources" / "translations"
# The calls that mark text, and which of their arguments hold it.
_MARKED_ARGUMENTS = {"_": slice(1), "N_": slice(1), "notice": slice(1), "setting": slice(1, 3)}
_HEADER = """\
# Translated by a language model. No native speaker has checked it.
msgid ""
msgstr ""
"Language: {language}\\n"
"Content-Type: text/plain; charset=utf-8\\n"

"""


def source_messages() -> list[str]:
    """In the order of the source, so that a translator sees each among its neighbours."""
    messages = []
    for file in sorted([*(ROOT / "engine").rglob("*.py"), *(ROOT / "gui").rglob("*.py")]):
        calls = [node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.Call)]
        for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
            texts = call.args[_MARKED_ARGUMENTS.get(getattr(call.func, "id", ""), slice(0))]
            messages += [text.value for text in texts if isinstance(text, ast.Constant) and isinstance(text.value, str)]
    return list(dict.fromkeys(messages))


def update(file: Path) -> int:
    """Returns how many messages still need a translation."""
    with file.open("rb") as source:
        before = pofile.read_po(source)
    after = Catalog(file.stem)
    for message in source_messages():
        known = before.get(message)
        after.add(message, known.string if known else "").flags.clear()
    stream = io.BytesIO()
    pofile.write_po(stream, after, width=0, omit_header=True)
    file.write_bytes(_HEADER.format(language=file.stem).encode() + stream.getvalue())
    return sum(not entry.string for entry in after if entry.id)


if __name__ == "__main__":
    for catalogue in sorted(CATALOGUES.glob("*.po")):
        print(f"{catalogue.name}: {update(catalogue)} to translate")
