"""Geometry for components/chart.html: bars or lines over labelled columns, drawn as SVG.

Positions are percentages, so a chart fills its box without scaling its text or needing a script.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

PALETTE_SIZE = 8
# About as many characters as fit, with gaps, under the narrowest chart.
AXIS_CHARACTERS = 42


@dataclass(frozen=True)
class Point:
    value: float
    # What a click opens.
    url: str = ""
    # Added to the tooltip, such as the sample size.
    note: str = ""
    # An interval, drawn on lines.
    low: float | None = None
    high: float | None = None


@dataclass(frozen=True)
class Series:
    name: str
    # One for each column; None where there is no data.
    points: Sequence[Point | None]
    # `good`, `bad` or `muted`. By default, the next colour of the palette.
    tone: str = ""


@dataclass(frozen=True)
class Mark:
    tone: str
    title: str
    url: str
    x: str
    y: str
    width: str = ""
    height: str = ""
    interval: tuple[str, str] | None = None


def plain_number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


@dataclass(frozen=True)
class Chart:
    """Bars stack, and take no negative values. `bounds` is a range that the axis must cover."""

    kind: Literal["bars", "lines"]
    title: str
    columns: Sequence[str]
    series: Sequence[Series]
    bounds: tuple[float, float] = (0, 1)
    number: Callable[[float], str] = plain_number

    @property
    def legend(self) -> list[tuple[str, str]]:
        return [(each.name, self._tone(index)) for index, each in enumerate(self.series)]

    @property
    def y_labels(self) -> list[tuple[str, str]]:
        return [(self._y(tick), self.number(tick)) for tick in self._ticks]

    @property
    def x_labels(self) -> list[tuple[str, str]]:
        longest = max(map(len, self.columns), default=0)
        step = math.ceil(len(self.columns) / max(AXIS_CHARACTERS // (longest + 2), 1)) or 1
        labelled = list(enumerate(self.columns))[step // 2 :: step]
        return [(self._x(index + 0.5), text) for index, text in labelled]

    def marks(self) -> Iterator[Mark]:
        return self._bars() if self.kind == "bars" else self._dots()

    def _bars(self) -> Iterator[Mark]:
        # Few columns would otherwise make bars as wide as the chart.
        width = min(0.8, len(self.columns) * 0.06)
        reached = [0.0] * len(self.columns)
        for tone, title, column, point in self._points():
            reached[column] += point.value
            if point.value:
                x, y = self._x(column + (1 - width) / 2), self._y(reached[column])
                height = f"{point.value / (self._ticks[-1] - self._ticks[0]):.3%}"
                yield Mark(tone, title, point.url, x, y, self._x(width), height)

    def _dots(self) -> Iterator[Mark]:
        for tone, title, column, point in self._points():
            interval = None
            if point.low is not None and point.high is not None:
                interval = (self._y(point.low), self._y(point.high))
            x, y = self._x(column + 0.5), self._y(point.value)
            yield Mark(tone, title, point.url, x, y, interval=interval)

    def segments(self) -> Iterator[tuple[Mark, Mark]]:
        dots = self._dots()
        for series in self.series:
            yield from pairwise([next(dots) for point in series.points if point])

    def _points(self) -> Iterator[tuple[str, str, int, Point]]:
        for index, series in enumerate(self.series):
            for column, point in enumerate(series.points):
                if point:
                    note = f" ({point.note})" if point.note else ""
                    value = f"{series.name}: {self.number(point.value)}{note}"
                    yield self._tone(index), f"{self.columns[column]} · {value}", column, point

    @cached_property
    def _ticks(self) -> list[float]:
        """Round numbers that span the data."""
        if self.kind == "bars":
            stacks = zip(*(series.points for series in self.series), strict=True)
            values = [sum(point.value for point in stack if point) for stack in stacks]
        else:
            ends = ((point.value, point.low, point.high) for *_, point in self._points())
            values = [value for three in ends for value in three if value is not None]
        low, high = min([self.bounds[0], *values]), max([self.bounds[1], *values])
        rough = (high / 4 - low / 4) or 1
        power = 10 ** math.floor(math.log10(rough))
        step = next(power * each for each in (1, 2, 5, 10) if power * each >= rough)
        if self.kind == "bars" and all(value == int(value) for value in values):
            step = max(step, 1)
        first, last = math.floor(low / step), math.ceil(high / step)
        return [step * count for count in range(first, max(last, first + 1) + 1)]

    def _tone(self, index: int) -> str:
        return self.series[index].tone or f"series-{index % PALETTE_SIZE}"

    def _x(self, columns: float) -> str:
        return f"{columns / len(self.columns):.3%}"

    def _y(self, value: float) -> str:
        return f"{(self._ticks[-1] - value) / (self._ticks[-1] - self._ticks[0]):.3%}"
