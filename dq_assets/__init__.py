"""Checks PostgreSQL tables against a spreadsheet of rules, and follows each problem to its fix."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["DqError", "Issue", "Report", "Result", "check"]

if TYPE_CHECKING:
    from dq_assets.api.check import check
    from dq_assets.api.report import Issue, Report, Result
    from dq_assets.model.errors import DqError
else:

    def __getattr__(name):
        """Every command imports this package, so the Python API is loaded only when it is first used."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module = {"check": "api.check", "DqError": "model.errors"}.get(name, "api.report")
        return getattr(import_module(f"{__name__}.{module}"), name)

    def __dir__():
        return __all__
