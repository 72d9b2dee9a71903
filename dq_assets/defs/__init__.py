"""Dagster: assets, checks, jobs, triggers and resources. Thin: the work is done in the layers below."""

import warnings

# The beta features that we use by choice, and those that Dagster passes to itself. Any other still warns.
warnings.filterwarnings(
    "ignore", r".*`(BackfillPolicy.*|backfill_policy|DatadogResource|execution_type|owners)`.* in beta"
)
