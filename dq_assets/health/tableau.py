"""Reads the recent extract refreshes from Tableau Server or Tableau Cloud."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import count
from typing import Any

from dq_assets.health.error_lines import first_error_line
from dq_assets.health.reading import Collector, Problem, Reading
from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import needs_extra
from dq_assets.model.records import iso
from dq_assets.services.http import ServiceClient, ServiceError

PAGE_SIZE = 1000
# Jobs are listed by when they were queued, and one that was still running yesterday morning may have failed since.
RECENT = timedelta(hours=48)
JOB_TYPES = ("refresh_extracts", "increment_extracts")
SUCCESS, FAILURE = "Success", "Failed"
FAILED = "extract_failed"


class Tableau(ServiceClient):
    title = "Tableau"
    credentials = "DQ_TABLEAU_TOKEN_NAME and DQ_TABLEAU_TOKEN for DQ_TABLEAU_SITE"

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace.timer)
        with needs_extra("tableau", "Tableau"):
            import tableauserverclient

        # It logs every reply's address, and errors that we report ourselves.
        logging.getLogger("TSC").setLevel(logging.CRITICAL)
        settings = workspace.settings
        self._library: Any = tableauserverclient
        self.server = self._library.Server(
            settings.tableau_url, http_options={"timeout": settings.http_timeout_seconds}
        )
        # The client's own way to ask hides a failure, and carries on with a version too old to list jobs.
        self.server.version = self.call(lambda: self.server.server_info.get().rest_api_version)
        token = self._library.PersonalAccessTokenAuth(
            settings.tableau_token_name, settings.tableau_token.get_secret_value(), settings.tableau_site
        )
        self.call(partial(self.server.auth.sign_in, token))

    def sign_out(self) -> None:
        with suppress(ServiceError):
            self.call(self.server.auth.sign_out)

    def jobs(self, job_type: str, since: datetime) -> Iterator[Any]:
        seen = 0
        for number in count(1):
            options = self._library.RequestOptions(number, PAGE_SIZE)
            options.filter.add(self._library.Filter("jobType", "eq", job_type))
            options.filter.add(self._library.Filter("createdAt", "gte", f"{since.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"))
            jobs, paging = self.call(partial(self.server.jobs.get, req_options=options))
            yield from jobs
            seen += len(jobs)
            if not jobs or seen >= paging.total_available:
                return

    def owner(self, job: Any) -> str:
        """Empty if the content or its owner is gone, or hidden from us."""
        endpoint = self.server.workbooks if job.workbook_id else self.server.datasources
        content_id = job.workbook_id or job.datasource_id
        with suppress(ServiceError):
            if content_id and (owner_id := self.call(partial(endpoint.get_by_id, content_id)).owner_id):
                user = self.call(partial(self.server.users.get_by_id, owner_id))
                return str(user.email or user.name or "")
        return ""

    def translate(self, error: Exception) -> ServiceError:
        # Tableau's own codes start with the HTTP status.
        if (status := str(getattr(error, "code", ""))[:3]).isdecimal():
            return self.refusal(int(status), {}, getattr(error, "summary", ""))
        return super().translate(error)

    def reason_in(self, body: Any) -> str:
        return str(body or "")


def read(workspace: Workspace) -> Reading:
    tableau, reading = Tableau(workspace), Reading()
    try:
        listed = [job for job_type in JOB_TYPES for job in tableau.jobs(job_type, workspace.now() - RECENT)]
        latest = {}
        for entry in sorted(listed, key=lambda job: job.created_at):
            if entry.status in (SUCCESS, FAILURE):
                # Only a job's own page says what it refreshed.
                job = tableau.call(partial(tableau.server.jobs.get_by_id, entry.id))
                latest[job.workbook_id or job.datasource_id or entry.title or entry.id] = entry, job
        for entry, job in latest.values():
            _judge(reading, entry, job, tableau.owner(job) if entry.status == FAILURE else "")
    finally:
        tableau.sign_out()
    return reading


def _judge(reading: Reading, entry: Any, job: Any, owner: str) -> None:
    title = job.workbook_name or job.datasource_name or entry.title or "unnamed"
    name = f"{'workbook' if job.workbook_id else 'data source'} {title}"
    error = None
    if entry.status == FAILURE:
        error = first_error_line("\n".join(filter(None, job.notes))) or "The refresh failed, with no note."
        reading.problems.append(Problem(name, FAILED, error, owner))
    reading.note(name, FAILED, has_passed=error is None)
    record = {"name": name, "run_id": entry.id, "state": entry.status, "ended_at": iso(entry.ended_at)}
    reading.records.append({**record, "owner": owner, "error": error})


COLLECTOR = Collector("tableau", "Tableau", ("tableau_url", "tableau_token_name", "tableau_token"), read)
