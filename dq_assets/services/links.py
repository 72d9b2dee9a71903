"""The web app's pages, for messages to link to. There are none until DQ_PUBLIC_URL says where it is."""

from dq_assets.settings import Settings


def overview_url(settings: Settings) -> str | None:
    return f"{settings.public_url}/" if settings.public_url else None


def incident_url(settings: Settings, incident_id: str) -> str | None:
    return f"{settings.public_url}/incidents/{incident_id}" if settings.public_url else None
