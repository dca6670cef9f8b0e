# SPDX-License-Identifier: GPL-2.0
"""How each program of this package ends."""

import sys
from collections.abc import Callable

from lab import LabError


def run(name: str, main: Callable[[], int | None]) -> None:
    try:
        sys.exit(main())
    except LabError as failure:
        sys.exit(f"{name}: {failure}")
    except KeyboardInterrupt:
        sys.exit(130)
