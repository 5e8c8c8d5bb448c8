"""Units of length, from the free text in which files name them."""

import re

from .options import FOOT, US_FOOT

# The first pattern that the text holds counts.
_PATTERNS = {
    r"sft|us\W*(survey\W*)?f(oo|ee)?t|f(oo|ee)?t\W*us": US_FOOT,
    r"f(oo|ee)?t": FOOT,
    r"fathoms?": 6 * FOOT,
    r"inch(es)?": FOOT / 12,
    r"km|kilomet\w*": 1000.0,
    r"dm|decimet\w*": 0.1,
    r"cm|centimet\w*": 0.01,
    r"mm|millimet\w*": 0.001,
    r"m|met(er|re)s?": 1.0,
}


def unit_in(text: str) -> float | None:
    """Return the metres in the unit that a text names, such as "feet (NAVD88)", or None if it names none."""
    words = text.lower().replace("_", " ")
    return next((unit for pattern, unit in _PATTERNS.items() if re.search(rf"\b({pattern})\b", words)), None)
