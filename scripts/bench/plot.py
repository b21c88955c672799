"""Draws size against time as an SVG: one panel for each case, both axes logarithmic."""

import math
from html import escape

from report import Record

_COLOURS = {"offrepro": "#0b6e4f", "cvise": "#c8553d", "creduce": "#3d5a98"}
_WIDTH, _HEIGHT, _COLUMNS = 300, 230, 3
_LEFT, _TOP, _RIGHT, _BOTTOM = 46, 26, 14, 38
_BUILD_DECADES, _TOKEN_DECADES = 2.3, 5.5


def svg(records: list[Record]) -> str:
    cases = sorted({record["case"] for record in records}, key=lambda case: _rank(case, records))
    width, height = _WIDTH * _COLUMNS, _HEIGHT * math.ceil(len(cases) / _COLUMNS) + 24
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'font-family="sans-serif" font-size="11"><rect width="100%" height="100%" fill="white"/>'
    ]
    for index, case in enumerate(cases):
        row, column = divmod(index, _COLUMNS)
        parts.append(f'<g transform="translate({column * _WIDTH},{row * _HEIGHT})">')
        parts += _axes(case) + [_curve(record) for record in records if record["case"] == case]
        parts.append("</g>")
    for index, (tool, colour) in enumerate(_COLOURS.items()):
        parts.append(
            f'<text x="{_LEFT + 90 * index}" y="{height - 8}" fill="{colour}">{tool}</text>'
        )
    return "\n".join([*parts, "</svg>\n"])


def _rank(case: str, records: list[Record]) -> tuple[int, str]:
    return -sum(record["case"] == case for record in records), case


def _x(builds: float) -> float:
    share = math.log10(max(builds, 1)) / _BUILD_DECADES
    return round(_LEFT + min(share, 1) * (_WIDTH - _LEFT - _RIGHT), 1)


def _y(tokens: float) -> float:
    share = (math.log10(max(tokens, 10)) - 1) / _TOKEN_DECADES
    return round(_HEIGHT - _BOTTOM - share * (_HEIGHT - _TOP - _BOTTOM), 1)


def _axes(case: str) -> list[str]:
    parts = [f'<text x="{_LEFT}" y="16" font-weight="bold">{escape(case)}: tokens</text>']
    for power, label in enumerate(["10", "100", "1k", "10k", "100k", "1M"], start=1):
        y = _y(10**power)
        parts.append(f'<path d="M{_LEFT} {y}H{_WIDTH - _RIGHT}" stroke="#ddd"/>')
        parts.append(f'<text x="{_LEFT - 5}" y="{y + 4}" text-anchor="end">{label}</text>')
    for builds in (1, 3, 10, 30, 100):
        parts.append(
            f'<text x="{_x(builds)}" y="{_y(10) + 14}" text-anchor="middle">{builds}</text>'
        )
    return [*parts, f'<text x="{_x(10)}" y="{_y(10) + 28}">builds</text>']


def _curve(record: Record) -> str:
    build = record["build_seconds"]
    steps = "".join(f"H{_x(at / build)}V{_y(tokens)}" for at, tokens in record["sizes"])
    path = f"M{_LEFT} {_y(record['input_tokens'])}{steps}H{_x(record['seconds'] / build)}"
    return f'<path d="{path}" fill="none" stroke="{_COLOURS[record["tool"]]}" stroke-width="2"/>'
