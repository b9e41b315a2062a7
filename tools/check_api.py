#!/usr/bin/env python3
"""Fails unless docs/api.md lists exactly the names in namespace tenon, so that none is added or lost by accident."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PUBLIC_HEADERS = [
    *(f"--include=tenon/{name}.hpp" for name in ("npz", "quantizer", "opencl", "vulkan")),
    "-x",
    "c++",
    "include/tenon/tenon.hpp",
]


def declared() -> set[str]:
    command = ["clang++", "-std=c++17", "-w", "-DTENON_COMPILED", "-Iinclude", "-fsyntax-only", "-Xclang", "-ast-list"]
    listing = subprocess.check_output([*command, *PUBLIC_HEADERS], cwd=ROOT, text=True)
    return set(re.findall(r"^tenon::(\w+)$", listing, re.MULTILINE)) - {"detail"}


def documented() -> set[str]:
    """Each row starts with names. The word `forms` after them stands for name_into and prepare_name too."""
    names: set[str] = set()
    for cell in re.findall(r"^\| (`[^|]*)\|", (ROOT / "docs/api.md").read_text(), re.MULTILINE):
        for name in re.findall(r"`(\w+)", cell):
            names |= {name, f"{name}_into", f"prepare_{name}"} if "forms" in cell else {name}
    return names


if __name__ == "__main__":
    in_code, in_docs = declared(), documented()
    if in_code != in_docs:
        raise SystemExit(
            f"docs/api.md lacks {sorted(in_code - in_docs)}, and the code lacks {sorted(in_docs - in_code)}"
        )
