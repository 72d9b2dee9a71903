"""The life of an incident, as pure functions with no storage."""
