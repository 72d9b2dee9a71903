"""Turns the tests of dbt and Soda into rows of the sheet. It reads their files, and never the database."""
