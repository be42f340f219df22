"""Sentences that tell a user which argument to give."""

import re
from ast import literal_eval
from functools import cache

from ordinalkit.core.arguments import Message, argument


@cache
def advice(sentence: str) -> Message:
    """Turn each `name` or `name=value` of our own text, never a user's, into an argument.

    >>> advice("Use `bins`, such as `bins=5`.").parts[3]
    Argument(name='bins', value=5)
    """
    parts = re.split("`(.*?)`", sentence)
    named = (part.partition("=") for part in parts[1::2])
    parts[1::2] = [argument(name, literal_eval(value or "None")) for name, _, value in named]
    return Message(*parts)
