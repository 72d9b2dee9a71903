"""PagerDuty: an alert for each Critical incident."""
