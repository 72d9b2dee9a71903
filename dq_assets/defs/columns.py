"""The type and the meaning of each column that Dagster's UI shows."""

import dagster as dg

COLUMNS = {
    "row": ("int", "The rule's row in the sheet. Empty for a rule that comes from a source's settings."),
    "source_table": ("string", "The watched table."),
    "field_name": ("string", "The column. Empty for the whole table."),
    "rule_type": ("string", "The type of the rule."),
    "constraint": ("string", "What the rule allows."),
    "filter": ("string", "Only the rows that meet this condition are checked."),
    "severity_weight": ("int", "How much the rule counts in the score."),
    "problem": ("string", "Why the row of the sheet cannot be read."),
    "source_name": ("string", "The table, as the list of sources names it."),
    "expected_row_floor": ("int", "The fewest rows that the table should have."),
    "last_checked_at": ("string", "When the source was last checked."),
    "owner": ("string", "Who looks after it."),
    "row_limit": ("int", "Only this many of the latest rows are checked."),
    "status": ("string", "How it stands."),
    "checked_row_count": ("int", "How many rows the rule was checked on."),
    "affected_row_count": ("int", "How many rows break the rule."),
    "message": ("string", "What was found, in a sentence."),
    "bad_load": ("string", "The figures of the latest bad load that keeps the rule failing."),
    "causes": ("string", "What the failing rows have in common."),
    "accepted_row_count": ("int", "How many failing rows are accepted, and not counted."),
    "related": ("string", "The incidents that probably have the same origin."),
    "record_id": ("string", "The id of a row that breaks the rule."),
    "field_value": ("string", "That row's value."),
    "error_type": ("string", "The type of the rule that failed, or check_error if it could not run."),
    "severity": ("string", "Critical, High, Moderate or Low."),
    "severity_score": ("float", "From 1 to 100. The severity follows from it."),
    "sample_record_id": ("string", "The id of one row that breaks the rule."),
    "detected_at": ("string", "When the scan found it."),
    "incident_id": ("string", "The incident's id, for `dq incidents`."),
    "first_seen": ("string", "When the incident opened."),
    "incident_status": ("string", "Open, Acknowledged, Muted or Resolved."),
    "airtable_record_id": ("string", "The row in IssuesLog."),
    "jira_ticket_url": ("string", "The incident's ticket."),
    "ticket_id": ("string", "The ticket's key in Jira."),
    "ticket_url": ("string", "The ticket's address."),
    "is_new": ("bool", "Whether this run made the ticket."),
    "summary": ("string", "The ticket's title."),
    "service": ("string", "The service that follows the incident."),
    "check_date": ("string", "The day, in DQ_TIMEZONE."),
    "overall_status": ("string", "The worst grade among the dimensions."),
    **{
        f"{each}_status": ("string", f"The worst grade among the table's {each} rules.")
        for each in ("freshness", "completeness", "uniqueness", "validity", "consistency", "volume")
    },
    "row_count": ("int", "The table's rows. Empty if it could not be read."),
    "hours_since_load": ("float", "The age of the newest row."),
    "completeness_rate": ("float", "The share of checked rows that pass the completeness rules."),
    "duplicate_rate": ("float", "The share of checked rows that are duplicates."),
    "validity_rate": ("float", "The share of checked rows that pass the validity rules."),
    "consistency_rate": ("float", "The share of checked rows that pass the consistency rules."),
    "volume_change": ("float", "The change in new rows, as a share of what was expected."),
    "availability": ("float", "The share of the last 30 days' checks on which the table could be read and had rows."),
    "pass_rate": ("float", "The share of the last 30 days' checks on which the table passed overall."),
    "name": ("string", "The document: a collector's, the tables' or the KPIs'."),
    "records": ("int", "How many things the collector read."),
    "problems": ("int", "How many of them are broken."),
    "error": ("string", "Why the tool could not be read."),
    "issues": ("int", "The incidents first seen in the week."),
}


def column(name: str) -> dg.TableColumn:
    return dg.TableColumn(name, *COLUMNS.get(name, ("string",)))
