"""The services of the `notifications` asset. A new one is a module with a `SERVICE`, and its name in this list."""

from importlib import import_module

from dq_assets.services.delivery import Service
from dq_assets.settings import SERVICE_SETTINGS, Settings

NAMES = ("webhooks.notifier", "pagerduty.alerts", "email.notifier")

NOTIFIERS: tuple[type[Service], ...] = tuple(import_module(f"{__package__}.{name}").SERVICE for name in NAMES)
NEEDS = SERVICE_SETTINGS | {each.name: each.needs for each in NOTIFIERS}
"""The settings that each service cannot do without."""


def require_whole_services(settings: Settings) -> None:
    for service, needs in NEEDS.items():
        settings.uses(service, needs)
