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


def _marked_texts(call: ast.Call) -> list[str]:
    if not isinstance(call.func, ast.Name) or call.func.id not in _MARKED_ARGUMENTS:
        return []
    arguments = call.args[_MARKED_ARGUMENTS[call.func.id]]
    return [node.value for node in arguments if isinstance(node, ast.Constant) and isinstance(node.value, str)]


def source_messages() -> list[str]:
    """Return the marked texts in the order of the source, so that a translator sees each among its neighbours."""
    messages = []
    for file in sorted([*(ROOT / "engine").rglob("*.py"), *(ROOT / "gui").rglob("*.py")]):
        tree = ast.parse(file.read_bytes())
        calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
        for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
            messages += _marked_texts(call)
    return list(dict.fromkeys(messages))


def update(file: Path) -> int:
    """Rewrite one catalogue, keeping its translations, and return how many messages still need one."""
    with file.open("rb") as source:
        before = pofile.read_po(source)
    after = Catalog(file.stem)
    for message in source_messages():
        known = before.get(message)
        entry = after.add(message, known.string if known else "")
        entry.flags.clear()
    stream = io.BytesIO()
    pofile.write_po(stream, after, width=0, omit_header=True)
    file.write_bytes(_HEADER.format(language=file.stem).encode() + stream.getvalue())
    return sum(not entry.string for entry in after if entry.id)


if __name__ == "__main__":
    for catalogue in sorted(CATALOGUES.glob("*.po")):
        print(f"{catalogue.name}: {update(catalogue)} to translate")
