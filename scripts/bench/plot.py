"""Draws size against time as an SVG, with one panel for each case. Both axes are logarithmic."""

import math
from html import escape

from records import Measurement

_COLOURS = {"offrepro": "#0b6e4f", "baseline": "#888888", "cvise": "#c8553d", "creduce": "#3d5a98"}
_COLUMNS = 3
_LEGEND_HEIGHT = 24

# The size of a panel, and the margins around its axes, in pixels.
_WIDTH = 300
_HEIGHT = 230
_LEFT = 46
_TOP = 26
_RIGHT = 14
_BOTTOM = 38

# The axes start at 1 build and at 10 tokens, and span this many powers of ten.
_BUILD_DECADES = 2.7
_TOKEN_DECADES = 5.5


def svg(measurements: list[Measurement]) -> str:
    width = _WIDTH * _COLUMNS
    height = _HEIGHT * math.ceil(len(measurements) / _COLUMNS) + _LEGEND_HEIGHT
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="11"><rect width="100%" height="100%" fill="white"/>'
    ]
    # The cases with a peer come first.
    ordered = sorted(measurements, key=lambda measurement: len(measurement.runs), reverse=True)
    for index, measurement in enumerate(ordered):
        row, column = divmod(index, _COLUMNS)
        parts.append(f'<g transform="translate({column * _WIDTH},{row * _HEIGHT})">')
        parts += _axes(measurement.case)
        parts += [_curve(measurement, reducer) for reducer in measurement.runs]
        parts.append("</g>")

    drawn = {reducer for measurement in measurements for reducer in measurement.runs}
    for index, reducer in enumerate(name for name in _COLOURS if name in drawn):
        position = f'x="{_LEFT + 90 * index}" y="{height - 8}"'
        parts.append(f'<text {position} fill="{_COLOURS[reducer]}">{reducer}</text>')
    return "\n".join([*parts, "</svg>\n"])


def _axes(case: str) -> list[str]:
    parts = [f'<text x="{_LEFT}" y="16" font-weight="bold">{escape(case)}: tokens</text>']
    for power, label in enumerate(["10", "100", "1k", "10k", "100k", "1M"], start=1):
        y = _y(10**power)
        parts.append(f'<path d="M{_LEFT} {y}H{_WIDTH - _RIGHT}" stroke="#ddd"/>')
        parts.append(f'<text x="{_LEFT - 5}" y="{y + 4}" text-anchor="end">{label}</text>')
    for builds in (1, 3, 10, 30, 100, 300):
        position = f'x="{_x(builds)}" y="{_y(10) + 14}"'
        parts.append(f'<text {position} text-anchor="middle">{builds}</text>')
    parts.append(f'<text x="{_x(10)}" y="{_y(10) + 28}">builds</text>')
    return parts


def _curve(measurement: Measurement, reducer: str) -> str:
    """A staircase that steps down at each sample."""
    run = measurement.runs[reducer]
    path = f"M{_LEFT} {_y(measurement.input_tokens)}"
    for sample in run.samples:
        path += f"H{_x(measurement.builds(sample.seconds))}V{_y(sample.tokens)}"
    path += f"H{_x(measurement.builds(run.seconds))}"
    return f'<path d="{path}" fill="none" stroke="{_COLOURS[reducer]}" stroke-width="2"/>'


def _x(builds: float) -> float:
    share = math.log10(max(builds, 1)) / _BUILD_DECADES
    return round(_LEFT + min(share, 1) * (_WIDTH - _LEFT - _RIGHT), 1)


def _y(tokens: float) -> float:
    share = (math.log10(max(tokens, 10)) - 1) / _TOKEN_DECADES
    return round(_HEIGHT - _BOTTOM - share * (_HEIGHT - _TOP - _BOTTOM), 1)
