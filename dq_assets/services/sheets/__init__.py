"""The sheet of rules, in Google Sheets or in a file."""
