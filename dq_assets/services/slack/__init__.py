"""Slack: summaries, the digest and alarms."""
