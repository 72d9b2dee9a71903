"""Finds out, without making one, whether Jira would take our tickets."""

from typing import Any

from dq_assets.ledger.workspace import Workspace
from dq_assets.model.errors import DqError
from dq_assets.services.http import ServiceError
from dq_assets.services.jira.client import JiraClient

PERMISSIONS = ("BROWSE_PROJECTS", "CREATE_ISSUES", "ADD_COMMENTS", "TRANSITION_ISSUES")
ALWAYS_SENT = ("summary", "description", "labels")
GIVEN_BY_JIRA = ("project", "issuetype", "reporter")


def examine_project(workspace: Workspace) -> str:
    settings = workspace.settings
    client, project = JiraClient(settings, workspace.timer), settings.jira_project_key
    try:
        granted = client.get("mypermissions", projectKey=project, permissions=",".join(PERMISSIONS))["permissions"]
        if lacking := [name for name in PERMISSIONS if not granted.get(name, {}).get("havePermission")]:
            raise DqError(f"Grant this account {', '.join(lacking)} in the project {project}.")
        types = {each["name"]: each["id"] for each in _listed(client, f"issue/createmeta/{project}/issuetypes")}
    except ServiceError as error:
        if error.status in (400, 404):
            raise DqError(f"Jira shows this account no project {project}. Check DQ_JIRA_PROJECT_KEY.") from None
        raise
    if settings.jira_issue_type not in types:
        raise DqError(
            f"{project} has no {settings.jira_issue_type}. Set DQ_JIRA_ISSUE_TYPE to one of: {', '.join(types)}."
        )

    path = f"issue/createmeta/{project}/issuetypes/{types[settings.jira_issue_type]}"
    screen = {field["fieldId"]: field for field in _listed(client, path)}
    problems = [
        f"Put {name} on the create screen."
        for name in (*ALWAYS_SENT, *settings.jira_extra_fields)
        if name not in screen
    ]
    given = {*ALWAYS_SENT, *GIVEN_BY_JIRA, "priority", *settings.jira_extra_fields}
    problems += [
        f"{field.get('name', name)} is required: give {name} a value in DQ_JIRA_EXTRA_FIELDS."
        for name, field in screen.items()
        if field.get("required") and not field.get("hasDefaultValue") and name not in given
    ]
    if "priority" in screen:
        allowed = [each["name"] for each in screen["priority"].get("allowedValues") or client.get("priority")]
        problems += [
            f"There is no priority {name}. In DQ_JIRA_PRIORITIES use one of: {', '.join(allowed)}."
            for name in settings.jira_priorities.values()
            if name not in allowed
        ]
    if problems:
        raise DqError(" ".join(problems))
    note = "" if "priority" in screen else " Its create screen has no priority, so tickets go without."
    if not client.link_type():
        note += " Related tickets go unlinked: that needs issue linking, a Relates link type, and LINK_ISSUES."
    edition = "Cloud" if client.is_cloud else "Data Center"
    return f"{edition}: {project} takes our {settings.jira_issue_type} tickets.{note}"


def _listed(client: JiraClient, path: str) -> list[Any]:
    found: list[Any] = []
    while True:
        page = client.get(path, startAt=len(found))
        items = page.get("values") or page.get("issueTypes") or page.get("fields") or []
        found += items
        if not items or len(found) >= page.get("total", 0):
            return found
