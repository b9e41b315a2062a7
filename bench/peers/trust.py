#!/usr/bin/env python3
"""Check that the figures of `tenon bench` can be trusted on this machine, which must be otherwise idle."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from turns import Tenon

# It waits, and then keeps one core busy.
COMPETITOR = "import time; time.sleep(2)\nwhile True: pass"


def bench(tenon: Tenon, *arguments: object) -> Any:
    return json.loads(tenon.call("bench", *arguments, "--json"))["results"]


def stable_runs_agree(tenon: Tenon, model: Path) -> tuple[bool, str]:
    results = [bench(tenon, model, "--seconds", 2)[0] for _ in range(5)]
    stable = [result["median_ms"] for result in results if result["stable"]]
    times = ", ".join(f"{result['median_ms']:.3f}{'' if result['stable'] else ' (unstable)'}" for result in results)
    return len(stable) < 2 or max(stable) <= 1.1 * min(stable), times + ("" if len(stable) > 1 else "; none to compare")


def a_competitor_is_noticed(tenon: Tenon, model: Path) -> tuple[bool, str]:
    with subprocess.Popen([sys.executable, "-c", COMPETITOR]) as competitor:
        try:
            (result,) = bench(tenon, model, "--seconds", 4)
        finally:
            competitor.kill()
    return any(doubt.startswith("other load") for doubt in result["doubts"]), "; ".join(result["doubts"])


def layers_add_up(tenon: Tenon, model: Path) -> tuple[bool, str]:
    profile = bench(tenon, model, "--profile", "--seconds", 1)[0]["profile"]
    share = profile["layers_ms"] / profile["run_ms"]
    return abs(share - 1) <= 0.1, f"{share:.1%} of an unprofiled run"


def auto_is_no_slower(tenon: Tenon, model: Path) -> tuple[bool, str]:
    devices = json.loads(tenon.call("devices", "--json"))["devices"]
    has_gpu = any(device["kind"] in ("discrete", "integrated") for device in devices)
    _, *singles = bench(tenon, model, "--device", "auto,cpu,gpu" if has_gpu else "auto,cpu", "--seconds", 2)
    speeds = ", ".join(f"{result['device']} has {result['speedup']:.2f} of its speed" for result in singles)
    return all(result["speedup"] <= 1.05 for result in singles), speeds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--tenon", default="build/bin/tenon")
    parser.add_argument("--threads", default="1")
    args = parser.parse_args()
    failures = 0
    for model in args.models:
        for check in (stable_runs_agree, a_competitor_is_noticed, layers_add_up, auto_is_no_slower):
            holds, figures = check(Tenon(args.tenon, "--threads", args.threads), model)
            failures += not holds
            print(
                f"{model.stem}: {check.__name__.replace('_', ' ')}: {'yes' if holds else 'NO'}: {figures}", flush=True
            )
    sys.exit(failures > 0)


if __name__ == "__main__":
    main()
