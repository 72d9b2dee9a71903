"""Email over SMTP: a message for each change of status, threaded by incident."""

import smtplib
import ssl
from collections.abc import Sequence
from email.message import EmailMessage
from email.utils import format_datetime
from functools import cached_property, partial
from urllib.parse import unquote, urlsplit

from dq_assets.incidents.incident import Change, Event, Incident, State
from dq_assets.ledger.related import related_to
from dq_assets.model.errors import DqError
from dq_assets.model.timer import Timer
from dq_assets.model.wording import one_line, shorten
from dq_assets.services.explanation import explain, ids_of, is_current
from dq_assets.services.http import ServiceClient, ServiceError
from dq_assets.services.links import incident_url
from dq_assets.services.notices import Notifier, notice_id
from dq_assets.settings import Settings

LOOPBACK = ("localhost", "127.0.0.1", "::1")
ALSO_TOLD = (Change.WORSENED, Change.BAD_LOAD, Change.OVERDUE)


class MailServer(ServiceClient):
    title = "The mail server"
    seconds_between_calls = 0.1

    def __init__(self, settings: Settings, timer: Timer) -> None:
        super().__init__(timer)
        self._timeout = settings.http_timeout_seconds
        try:
            self._url = urlsplit(settings.smtp_url.get_secret_value())
            self._port = self._url.port or {"smtp": 587, "smtps": 465}[self._url.scheme]
        except (ValueError, KeyError):
            raise DqError("DQ_SMTP_URL is not like smtp://user:password@host:587 or smtps://host.") from None

    def send(self, message: EmailMessage | None) -> None:
        """With no message, only logs in."""
        url, tls = self._url, ssl.create_default_context()
        connect = partial(smtplib.SMTP_SSL, context=tls) if url.scheme == "smtps" else smtplib.SMTP
        with connect(url.hostname or "", self._port, timeout=self._timeout) as smtp:
            smtp.ehlo()
            if url.scheme != "smtps" and url.hostname not in LOOPBACK and (url.username or smtp.has_extn("starttls")):
                smtp.starttls(context=tls)
            if url.username:
                smtp.login(unquote(url.username), unquote(url.password or ""))
            if message:
                smtp.send_message(message)

    def translate(self, error: Exception) -> ServiceError:
        if isinstance(error, smtplib.SMTPResponseException):
            code = error.smtp_code
            is_fatal = not isinstance(error, smtplib.SMTPDataError)
            return ServiceError(f"{self.title} refused (SMTP {code}).", retryable=code < 500, is_fatal=is_fatal)
        if isinstance(error, smtplib.SMTPRecipientsRefused):
            return ServiceError(f"{self.title} refused the addresses in DQ_EMAIL_TO.", is_fatal=True)
        if isinstance(error, smtplib.SMTPNotSupportedError | ssl.SSLError):
            return ServiceError(f"{self.title} offers no encrypted login that can be trusted.", is_fatal=True)
        return super().translate(error)


class Email(Notifier):
    name = "email"
    title = "Email"
    needs = ("smtp_url", "email_from", "email_to")

    @cached_property
    def server(self) -> MailServer:
        return MailServer(self.settings, self.workspace.timer)

    def examine(self) -> str:
        self.server.call(partial(self.server.send, None))
        return "Logged in, and sent nothing."

    def recipients(self) -> Sequence[str]:
        return ["all"]

    def changes(self, events: Sequence[Event]) -> list[Event]:
        of_status = set(super().changes(events))
        return [event for event in events if event in of_status or event.change in ALSO_TOLD]

    def wants(self, recipient: str, incident: Incident, event: Event) -> bool:
        is_baseline = event.change is Change.OPENED and event.status is State.MUTED
        return not is_baseline and incident.highest_severity.rank >= self.settings.email_min_severity.rank

    def send(self, recipient: str, incident: Incident, event: Event, ticket_url: str | None) -> None:
        issue, message = incident.issue, EmailMessage()
        what = event.change.value.replace("_", " ")
        message["From"], message["To"] = self.settings.email_from, self.settings.email_to
        message["Subject"] = shorten(
            one_line(f"{self.settings.tag} {event.severity} {what}: {issue.key.subject} {issue.key.kind}"), 200
        )
        message["Date"] = format_datetime(event.at)
        message["Message-ID"] = f"<{notice_id(event)}@dq-assets.invalid>"
        message["References"] = f"<{incident.incident_id}@dq-assets.invalid>"
        related = related_to(self.ledger, [incident])[incident.incident_id]
        parts = [
            f"{incident.incident_id} is {event.status} ({event.actor}).",
            event.note,
            issue.message,
            "\n".join(explain(incident, self.settings.timezone)) if is_current(event, incident) else "",
            f"Related: {ids_of(related)}" if related else "",
            issue.notes,
            incident_url(self.settings, incident.incident_id),
            ticket_url,
        ]
        message.set_content("\n\n".join(dict.fromkeys(part for part in (*parts, issue.failing_rows_sql) if part)))
        self.server.call(partial(self.server.send, message))
