"""Tells people of incidents: `board` says what is due, and `alertmanager` and `services` send it."""

from ingester.notifying.alertmanager import Alertmanager
from ingester.notifying.target import Target
from ingester.settings import Settings
from ingester.settings.notifying import numbered


def targets_for(settings: Settings) -> list[Target]:
    """Raises `UserError` for a URL that cannot be used. Sends nothing."""
    targets: list[Target] = [
        Alertmanager(numbered("alertmanager", number), url, settings)
        for number, url in enumerate(settings.alertmanager_url, 1)
    ]
    if recipients := settings.recipients:
        from ingester.notifying.services import Service  # Apprise takes a while to import

        targets += [Service(each, settings) for each in recipients]
    return targets
