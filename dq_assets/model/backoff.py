"""The one rule for how long to pause before trying something again."""

from datetime import timedelta


def backoff(failing_for: timedelta, shortest: timedelta, longest: timedelta) -> timedelta:
    """Each pause is as long as the failure has lasted so far, so the pauses double between these two bounds."""
    return min(max(failing_for, shortest), longest)
