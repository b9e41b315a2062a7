#!/usr/bin/env python3
"""Fail if a header includes one from a folder that lies above it or beside it."""

import re
from pathlib import Path

HEADERS = Path(__file__).resolve().parent.parent / "include/tenon"
BELOW = {
    "core": set[str](),
    "ops": {"core"},
    "cpu": {"core", "ops"},
    "gpu": {"core", "ops"},
    "graph": {"core", "ops"},
    "formats": {"core", "ops", "graph"},
    "runtime": {"core", "ops", "cpu", "gpu", "graph", "formats"},
}


def main() -> None:
    faults = []
    for folder in (path for path in HEADERS.iterdir() if path.is_dir()):
        for header in sorted(folder.rglob("*.*")):
            for name in re.findall(r'#\s*(?:include|define \w+) ["<]((?:tenon|\.\.)/[^">]+)', header.read_text()):
                if name.startswith("..") or name.split("/")[1] not in {folder.name, *BELOW[folder.name]}:
                    faults.append(f"{header.relative_to(HEADERS)} must not include {name}")
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
