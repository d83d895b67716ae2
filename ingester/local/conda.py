"""Installs conda-forge packages: `python -m ingester.local.conda PREFIX SPEC...`.

It is a process of its own so that Ctrl-C stops a download at once, and callers may be inside an event loop.
"""

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def _install(prefix: Path, specs: list[str]) -> None:
    downloads = prefix.parent / "conda-downloads"
    records = await solve(
        ["conda-forge"],
        specs,
        gateway=Gateway(cache_dir=downloads / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, prefix, cache_dir=downloads / "packages", show_progress=False)


if __name__ == "__main__":
    try:
        asyncio.run(_install(Path(sys.argv[1]), sys.argv[2:]))
    except Exception as error:  # rattler's errors have no common base
        sys.exit(f"error: {' '.join(str(error).split())}")
    os._exit(0)  # rattler's threads may still call into Python as it shuts down, which is a segfault
