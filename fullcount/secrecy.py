"""Keep secrets out of what is stored and shown."""

import re

_SECRETS = re.compile(r"(?<=://)[^/\s]*@|(?P<path>/[^\s?'\"/]*)\?\w+=[^\s'\"]*|(?i:(?<=password=)|(?<=pwd=))[^\s;]+")


def without_secrets(text: str) -> str:
    """Drop the user, the password and the query of each URI in a text, and a connection string's password."""
    return _SECRETS.sub(r"\g<path>", text)
