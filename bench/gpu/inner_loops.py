"""Finds the inner loop in a GPU's machine code, and sorts its instructions into kinds."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass


@dataclass(frozen=True)
class Dialect:
    """`lines` gives labels, which end in a colon, and an instruction for each slot in which one is issued."""

    lines: Callable[[str], Iterator[str]]
    jump: str
    multiply_add: str
    memory: str


def nvidia_lines(assembly: str) -> Iterator[str]:
    for label, instruction in re.findall(
        r"^(\.L_x_\d+:)|/\*[0-9a-f]{4,}\*/ +(?:@!?U?P\d+ +)?(.*?);", assembly, re.MULTILINE
    ):
        yield label or instruction


def amd_lines(assembly: str) -> Iterator[str]:
    for label, instruction in re.findall(r"^(BB\d+:)|^\t([^;\n]+)", assembly, re.MULTILINE):
        yield label or instruction.strip()


def adreno_lines(assembly: str) -> Iterator[str]:
    for line in map(str.strip, assembly.splitlines()):
        if not line or line.startswith((";", "@", "Native")):
            continue
        repeats, waits = (
            int(found[1]) if (found := re.search(rf"\({flag}(\d)\)", line)) else 0 for flag in ("rpt", "nop")
        )
        yield from [re.sub(r"^(\(\w+\) ?)+", "", line)] * (1 + repeats) + ["nop"] * waits


def intel_lines(assembly: str) -> Iterator[str]:
    for line in assembly.splitlines():
        if code := line.split("//")[0].strip():
            yield re.sub(r"^\(.*?\) *", "", code)


NVIDIA = Dialect(nvidia_lines, r"BRA.*(\.L_x_\d+)", r"FFMA|IDP", r"LD|ST")
AMD = Dialect(
    amd_lines, r"s_c?branch\S* (BB\d+)", r"v_(dual_)?(fma|mac|mad)c?_(f32|mix)|v_dot4|v_wmma", r"buffer_|global_|ds_"
)
ADRENO = Dialect(adreno_lines, r"#(l\d+)", r"mad\.f(32|16)|dp4acc", r"ld|isam|st[lgpi]")
INTEL = Dialect(intel_lines, r"(?:jmpi|goto|while).* (\w+) *(?:\{.*)?$", r"mad|dp4a", r"send")


def inner_loop(dialect: Dialect, assembly: str) -> list[str]:
    """Of the loops that have most of the multiply-adds, the densest. Empty if all are unrolled."""
    code: list[str] = []
    labels: dict[str, int] = {}
    loops: list[list[str]] = []
    for line in dialect.lines(assembly):
        if line.endswith(":"):
            labels[line[:-1]] = len(code)
            continue
        code.append(line)
        if (jump := re.search(dialect.jump, line)) and jump[1] in labels:
            loops.append(code[labels[jump[1]] :])

    def count(loop: list[str]) -> int:
        return mix_of(dialect, loop)["multiply-adds"]

    most = max(map(count, loops), default=0)
    return max(
        (loop for loop in loops if count(loop) * 2 >= most > 0), key=lambda loop: count(loop) / len(loop), default=[]
    )


def mix_of(dialect: Dialect, loop: list[str]) -> Counter[str]:
    kinds = {"multiply-adds": dialect.multiply_add, "memory": dialect.memory, "other": ""}
    return Counter(next(kind for kind, pattern in kinds.items() if re.match(pattern, line)) for line in loop)
