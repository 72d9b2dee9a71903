"""Quicker ways to count a row rule. Each gives the same answer as the rule's plain SQL."""
