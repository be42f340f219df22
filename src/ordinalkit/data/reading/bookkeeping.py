"""The columns that a survey platform adds to an export, which hold no answers."""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Platform(NamedTuple):
    """Patterns for a platform's own columns, in lower case and with only letters and digits.

    An export is known by two of its `signs`. Only then are the `others` taken for bookkeeping,
    since a name such as "seed" or "status" may well be a question's.
    """

    signs: str
    others: str


_PLATFORMS = {
    "LimeSurvey": Platform(
        signs="submitdate|datesubmitted|lastpage|startlanguage",
        others="id|responseid|seed|token|accesscode|startdate|datestarted|datestamp|datelastaction"
        r"|ipaddr|ipaddress|refurl|referrerurl|interviewtime|totaltime|(group|question)time.+",
    ),
    "Qualtrics": Platform(
        signs="recordeddate|distributionchannel|userlanguage|externalreference",
        others="startdate|enddate|status|ipaddress|progress|durationinseconds|finished|responseid"
        "|recipient(lastname|firstname|email)|location(latitude|longitude)",
    ),
    "SurveyMonkey": Platform(
        signs="respondentid|collectorid",
        others="startdate|enddate|ipaddress|emailaddress|firstname|lastname",
    ),
}


def bookkeeping(names: Iterable[str]) -> dict[str, str]:
    """Return the columns that a survey platform added, each with the platform's name.

    >>> bookkeeping(["lastpage", "startlanguage", "seed", "age"])
    {'lastpage': 'LimeSurvey', 'startlanguage': 'LimeSurvey', 'seed': 'LimeSurvey'}
    >>> bookkeeping(["seed", "soil", "yield"])
    {}
    """
    # LimeSurvey can head a column with both its code and its text: "seed. Seed".
    bare = {name: re.sub(r"[\W_]", "", name.split(". ")[0].lower()) for name in names}
    for platform, (signs, others) in _PLATFORMS.items():
        if sum(bool(re.fullmatch(signs, text)) for text in bare.values()) >= 2:
            own = re.compile(f"{signs}|{others}")
            return {name: platform for name, text in bare.items() if own.fullmatch(text)}
    return {}
