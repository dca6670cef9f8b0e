# SPDX-License-Identifier: GPL-2.0
"""How the lab fails."""


class LabError(Exception):
    """The lab could not do what was asked."""


class CommandFailed(LabError):
    """A command in a guest ended with a status other than 0."""


class Timeout(LabError):
    """A command or a condition took too long."""


class GuestFailed(LabError):
    """A guest died, or its kernel complained."""
