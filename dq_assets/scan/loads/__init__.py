"""Tells the rows of each load from the older ones, and judges the load by itself."""
