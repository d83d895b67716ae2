"""The garbage collector's settings, for a process that has started up."""

import gc


def collect_seldom() -> None:
    """Batches, passes and graphs hold many objects and no cycles, so frequent collections only cost time."""
    gc.freeze()
    gc.set_threshold(100_000, 20, 100)
