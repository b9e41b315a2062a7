#!/usr/bin/env python3
"""Draw examples/digits/sample.png: digits from simulated pen strokes, so that the demo borrows no picture."""

import math
import random
from itertools import pairwise
from pathlib import Path

from PIL import Image, ImageDraw

Point = tuple[float, float]

# Each stroke is the control points of a curve, in a box 6 wide and 10 high.
STROKES: dict[str, list[list[Point]]] = {
    "0": [[(3.5, 0), (0.5, 1), (0, 7), (2, 10.5), (5.5, 9), (6, 2), (3, 0.3)]],
    "1": [[(3.6, 0), (3.1, 5), (2.6, 10)]],
    "2": [[(0.5, 2), (2, -0.5), (6, 0.5), (5, 5), (0, 10), (0, 10), (3, 9.3), (6.5, 9.8)]],
    "3": [[(0.5, 1), (4, -0.8), (6, 2.5), (2, 4.8), (2, 4.8), (6.5, 5.5), (5.5, 10.5), (0, 9.2)]],
    "4": [[(1.5, 0), (0, 6), (0, 6), (6.5, 5.5)], [(5, 0.5), (4.5, 5), (4.2, 10)]],
    "5": [[(6, 0), (1.3, 0.4), (1.3, 0.4), (0.8, 4.6), (0.8, 4.6), (6, 3.5), (6, 10.5), (0, 9.3)]],
    "6": [[(5, 0), (1, 2), (0, 9), (4, 10.8), (6.5, 7), (3.5, 4.5), (0.8, 7.5)]],
    "7": [[(0, 0.8), (6, 0), (6, 0), (3.8, 5), (2.3, 10)]],
    "8": [[(5, 1), (2.5, -0.8), (-0.5, 2.5), (6.5, 7), (4, 10.8), (-0.8, 9), (3, 4.8), (5.5, 1.5)]],
    "9": [[(5.3, 1), (2, -0.8), (-0.5, 3.5), (3, 5.8), (5.4, 1), (5.4, 1), (5, 6), (4, 10)]],
}
TEXT = "3141592687"
UNIT = 24  # pixels, before the picture is shrunk to smooth it


def smoothed(points: list[Point]) -> list[Point]:
    """Chaikin's corner cutting. A doubled point stays a corner."""
    for _ in range(4):
        cut = [
            (a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share)
            for a, b in pairwise(points)
            for share in (0.25, 0.75)
        ]
        points = [points[0], *cut, points[-1]]
    return points


def main() -> None:
    hand = random.Random(1)
    paper = Image.new("L", ((10 * len(TEXT) + 3) * UNIT, 16 * UNIT), 245)
    pen = ImageDraw.Draw(paper)
    for position, digit in enumerate(TEXT):
        slant, top, phase = hand.uniform(-0.05, 0.2), hand.uniform(2.3, 3.7), hand.uniform(0, 6)
        for stroke in STROKES[digit]:
            line = [
                ((3 + 10 * position + x + slant * (5 - y) + 0.2 * math.sin(y + phase)) * UNIT, (top + y) * UNIT)
                for x, y in smoothed(stroke)
            ]
            pen.line(line, fill=30, width=UNIT, joint="curve")
    paper.reduce(4).save(Path(__file__).parent.parent / "examples/digits/sample.png", optimize=True)


if __name__ == "__main__":
    main()
