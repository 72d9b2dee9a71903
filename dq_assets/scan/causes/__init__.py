"""Finds what the failing rows of a rule have in common. Samples suggest the causes, and exact counts decide."""

from dq_assets.scan.causes.find import find_causes
from dq_assets.scan.causes.search import Search

__all__ = ["Search", "find_causes"]
