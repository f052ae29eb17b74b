import string

import pytest

from build.messages import source_messages
from engine.core import i18n

MESSAGES = source_messages()


def fields(text):
    return sorted((name, spec) for _text, name, spec, _conversion in string.Formatter().parse(text) if name is not None)


@pytest.mark.parametrize("code", [code for code in i18n.LANGUAGES if code != "en"])
def test_every_message_is_translated_with_its_fields(code):
    i18n.set_language(code)
    catalogue = dict(i18n._catalogue)
    i18n.set_language("en")
    assert len(MESSAGES) > 500
    assert set(MESSAGES) ^ set(catalogue) == set(), "run: python3 build/dev.py messages"
    assert [message for message in MESSAGES if fields(message) != fields(catalogue[message])] == []
