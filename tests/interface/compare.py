"""What "the interface only grows" means.

A mapping may gain keys, and a list may gain last items. None stands for a thing that need only be there.
A command may require less than it did. Any other value must stay as it is.
"""

from collections import Counter


def breaks(released, today, path=()):
    """A line for each thing in `released` that `today` has lost or changed."""
    where = " > ".join(path)
    if isinstance(released, list) and isinstance(today, list):
        released, today = ({f"#{n}": each for n, each in enumerate(one, 1)} for one in (released, today))
    if isinstance(released, dict) and isinstance(today, dict):
        for key, each in released.items():
            if key in today:
                yield from breaks(each, today[key], (*path, key))
            else:
                yield f"{' > '.join((*path, key))} is gone"
    elif path[-1:] == ("required",):
        if Counter(today.split()) - Counter(released.split()):
            yield f"{where} was {released!r}, and is {today!r}"
    elif released is not None and released != today:
        yield f"{where} was {released!r}, and is {today!r}"
