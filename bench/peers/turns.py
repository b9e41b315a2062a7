"""What the comparisons with other runtimes share."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

TOLERANCE = 2e-3  # of the largest expected magnitude
NARROW_TOLERANCE = 0.1  # for 16-bit arithmetic on random weights
Times = dict[str, list[float]]  # for each contestant, the milliseconds of each turn


def median_ms(work: Callable[[], object], seconds: float) -> float:
    work()
    times: list[float] = []
    while sum(times) < seconds or len(times) < 3:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def in_turns(pieces: Mapping[str, Callable[[], object]], turns: int, seconds: float, threads: int) -> Times:
    times: Times = {name: [] for name in pieces}
    for _ in range(turns):
        for name, work in pieces.items():
            time.sleep(0.03 if threads > 1 else 0)  # until the last one's workers stop spinning
            times[name].append(median_ms(work, seconds))
    return times


class Tenon:
    """The command, with the flags that every call gets."""

    def __init__(self, command: str, *flags: str) -> None:
        self.command, self.flags = command, flags

    def call(self, *arguments: object) -> bytes:
        return subprocess.check_output([self.command, *map(str, arguments), *self.flags])

    def check(
        self, model: Path, inputs: dict[str, NDArray[np.float32]], outputs: Sequence[NDArray[np.float32]]
    ) -> None:
        with tempfile.TemporaryDirectory() as folder:
            flags = []
            for position, (name, array) in enumerate(inputs.items()):
                np.save(f"{folder}/{position}.npy", array)
                flags += ["--input", f"{name}={folder}/{position}.npy"]
            self.call("run", model, "--output-dir", folder, *flags)
            for position, expected in enumerate(outputs):
                error = np.abs(np.load(f"{folder}/output_{position}.npy") - expected).max()
                if not error <= TOLERANCE * np.abs(expected).max():
                    raise SystemExit(f"{model}: output {position} differs by {error}")

    def median_ms(self, model: Path, seconds: float) -> float:
        return float(json.loads(self.call("bench", model, "--json", "--seconds", seconds))["results"][0]["median_ms"])
