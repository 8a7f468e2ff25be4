"""Whether a round's findings are all waived."""

from apps.delivery.checks.verdicts import all_waived

__all__ = ["all_waived"]
