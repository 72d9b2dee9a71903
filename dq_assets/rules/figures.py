"""Formats the figures in a table rule's message."""

from decimal import Decimal


def change(now: float, before: float) -> str:
    if now == before:
        return "no change"
    return f"{100 * (now - before) / abs(before):+,.1f}%".replace(".0%", "%") if before else "from none"


def amount(number: Decimal) -> str:
    return f"{number:,.2f}".removesuffix(".00") if abs(number) >= 1 else f"{float(number):.4g}"
