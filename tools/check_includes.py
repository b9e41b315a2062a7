#!/usr/bin/env python3
"""Fail if a header includes one from a folder that it must not depend on, or the command goes past the public API."""

import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
HEADERS = ROOT / "include/tenon"

# Each folder may include from these, and from whatever they may include from.
DEPENDS_ON: dict[str, list[str]] = {
    "base": [],
    "tensor": ["base"],
    "ops": ["tensor"],
    "vision": ["ops"],
    "cpu": ["vision"],
    "gpu": ["vision"],
    "graph": ["vision"],
    "formats": ["graph"],
    "device": ["cpu", "gpu"],
    "executor": ["device", "graph"],
    "api": ["executor", "formats"],
    "profiling": ["api"],
    "quantizer": ["api"],
}


def visible_from(folder: str) -> set[str]:
    return {folder}.union(*map(visible_from, DEPENDS_ON[folder]))


def includes_of(file: Path) -> list[str]:
    return re.findall(r'#\s*(?:include|define \w+) ["<]((?:tenon|\.\.)/[^">]+)', file.read_text())


def library_faults() -> Iterator[str]:
    for folder in (path for path in HEADERS.iterdir() if path.is_dir()):
        for header in sorted(folder.rglob("*.*")):
            for name in includes_of(header):
                if name.startswith("..") or name.split("/")[1] not in visible_from(folder.name):
                    yield f"{header.relative_to(HEADERS)} must not include {name}"


def command_faults() -> Iterator[str]:
    for file in sorted((ROOT / "cli").glob("*.?pp")):
        if file.name == "plumbing.hpp":
            continue
        if re.search(r"\bdetail::", file.read_text()) or any(name.count("/") > 1 for name in includes_of(file)):
            yield f"cli/{file.name} must use only the public API"


if __name__ == "__main__":
    if faults := [*library_faults(), *command_faults()]:
        raise SystemExit("\n".join(faults))
