"""Datadog: the weekly gauges."""
