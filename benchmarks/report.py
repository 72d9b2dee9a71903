"""The benchmark's results as a Markdown table and an SVG chart."""

from collections.abc import Sequence

from benchmarks.results import Measure, Row
from benchmarks.timing import Timing

NAMES = {"soda4": "Soda 4", "soda3": "Soda 3", "dbt": "dbt", "gx": "GX"}
UNITS = {Measure.SPEED: "×", Measure.FIRST_SCANS: " first scans", Measure.SECONDS: " s"}
LETTER, LONGEST_BAR, RIGHT, ROW = 7, 400, 240, 30


def middle(rounds: Sequence[Timing]) -> Timing:
    return sorted(rounds, key=lambda each: each.seconds)[len(rounds) // 2]


def fastest_peer(row: Row) -> float | None:
    return min((run.seconds for run in map(middle, row.peers.values()) if not run.was_stopped), default=None)


def figure(row: Row) -> float | None:
    """What the row's target is about. None for a speed when no peer ran."""
    seconds = middle(row.ours).seconds
    match row.measure:
        case Measure.SPEED:
            return best / seconds if (best := fastest_peer(row)) else None
        case Measure.FIRST_SCANS:
            return seconds / middle(row.first_scan).seconds
        case Measure.SECONDS:
            return seconds


def is_missed(row: Row) -> bool:
    value = figure(row)
    if value is None or row.target is None:
        return False
    if row.peak_mb_limit and max(run.peak_mb for run in row.ours) >= row.peak_mb_limit:
        return True
    return value < row.target if row.measure is Measure.SPEED else value > row.target


def table(rows: Sequence[Row]) -> str:
    """Times are in seconds, and the costs are dq's. A column with nothing in it is left out."""
    records = [_cells(row) for row in rows]
    columns = [column for column in records[0] if any(record[column] for record in records)]
    lines = [columns, ["---", *["--:"] * (len(columns) - 1)], *([each[name] for name in columns] for each in records)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _cells(row: Row) -> dict[str, str]:
    run, seconds, value = middle(row.ours), [each.seconds for each in row.ours], figure(row)
    return {
        "Work": row.title,
        "dq": _seconds(row.ours),
        "Range": f"{min(seconds):.2f}–{max(seconds):.2f}" if len(seconds) > 1 else "",
        "Other build": _seconds(row.other_build),
        **{title: _seconds(row.peers.get(name, [])) for name, title in NAMES.items()},
        "Result": f"{value:.2f}{UNITS[row.measure]}" if value else "",
        "Target": _target(row) if value and row.target else "",
        "Own CPU": f"{run.own_cpu_seconds:.1f}",
        "Database CPU": f"{run.database_cpu_seconds:.1f}",
        "Transferred MB": f"{run.transferred_mb:.1f}",
        "Peak MB": f"{max(each.peak_mb for each in row.ours):.0f}",
        "Load": f"{run.load:.1f}",
    }


def _seconds(rounds: Sequence[Timing]) -> str:
    if not rounds:
        return ""
    run = middle(rounds)
    return f"over {run.seconds:.1f}" if run.was_stopped else f"{run.seconds:.2f}"


def _target(row: Row) -> str:
    memory = f" under {row.peak_mb_limit:,} MB" if row.peak_mb_limit else ""
    return f"{row.target:g}{UNITS[row.measure]}{memory}, {'missed' if is_missed(row) else 'met'}"


def chart(rows: Sequence[Row]) -> str:
    bars = [(row, best, middle(row.ours).seconds) for row in rows if (best := fastest_peer(row))]
    unit = LONGEST_BAR / max((max(best / ours, row.target or 0) for row, best, ours in bars), default=1)
    left = 30 + LETTER * max((len(row.title) for row, _, _ in bars), default=0)
    width, height = left + LONGEST_BAR + RIGHT, ROW * (len(bars) + 2)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" '
        'font-family="sans-serif" font-size="13">',
        '<rect width="100%" height="100%" fill="white"/>',
        '<text x="10" y="24" font-weight="bold">Speed of dq against the fastest peer. '
        "The black mark is the target, and an orange bar misses it.</text>",
    ]
    for index, (row, best, ours) in enumerate(bars):
        top, speed = ROW * (index + 1.5), best / ours
        colour = "#e0a030" if is_missed(row) else "#2b7bba"
        parts += [
            f'<text x="{left - 10}" y="{top + 14}" text-anchor="end">{row.title}</text>',
            f'<rect x="{left}" y="{top}" width="{speed * unit:.0f}" height="20" fill="{colour}"/>',
            f'<text x="{left + max(speed, row.target or 0) * unit + 8:.0f}" y="{top + 14}">'
            f"{speed:.1f}× ({ours:.2f} s against {best:.2f} s)</text>",
        ]
        if row.target:
            parts.append(f'<rect x="{left + row.target * unit - 1:.0f}" y="{top - 2}" width="2" height="24"/>')
    return "\n".join([*parts, "</svg>\n"])
