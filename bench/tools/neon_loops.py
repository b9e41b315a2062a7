#!/usr/bin/env python3
"""Count what the NEON kernels' main loops hold, and model their cycles with llvm-mca. Prints Markdown.

Fails if a loop spills, or if the GEMM loop is over 15% above its multiply-adds on AArch64's out-of-order core.
Needs g++-aarch64-linux-gnu, g++-arm-linux-gnueabihf, clang and llvm-19.
"""

import argparse
import math
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KERNELS = {
    "GEMM and convolution": r"Microkernel<float, .*>::multiply\(",
    "First layer": r"direct_row<2, 2>\(",
    "Depthwise 3x3": r"depthwise_row<3, 1, false>\(",
    "Depthwise 5x5": r"depthwise_row<5, 1, false>\(",
    "Winograd input": r"winograd_input<6, true>\(",
    "Winograd output": r"winograd_output<6, 4, true>\(",
    "int8 GEMM": r"neon::Microkernel<int, .*>::multiply\(",
}
AARCH64_KERNELS = {"int8 GEMM, by bytes": r"neon_bytes::Microkernel<int, .*>::multiply\("}
ARMV82_KERNELS = {
    "int8 GEMM, dot product": r"armv82::Microkernel<int, .*>::multiply\(",
    "fp16 GEMM": r"armv82::Microkernel<unsigned short, .*>::multiply\(",
}
MULTIPLY_ADD = re.compile(r"(fml[as]|vml[as]|vfm[as]|smlal2?|smull|vmlal|vmull|sdot)\b")
STACK_ACCESS = re.compile(r"(v?ld|v?st).*\[(sp|x29)\b|v?(push|pop)|v(ld|st)m")


@dataclass
class Target:
    name: str
    triple: str
    flags: list[str]
    cores: list[str]  # the last is out of order; LLVM models no in-order core for ARMv7's NEON

    def assembly(self, compiler: str) -> str:
        start = [f"{self.triple}-g++", "-Wno-psabi"] if compiler == "GCC" else ["clang++", f"--target={self.triple}"]
        options = ["-std=c++17", "-O2", "-S", "-o", "-", f"-I{ROOT}/include", "-idirafter", "/usr/include"]
        return output_of([*start, *self.flags, *options, f"{ROOT}/bench/tools/neon_loops.cpp"])


TARGETS = [
    Target("AArch64", "aarch64-linux-gnu", [], ["cortex-a53", "cortex-a55", "neoverse-n1"]),
    Target("ARMv7", "arm-linux-gnueabihf", ["-mfpu=neon-vfpv4", "-mthumb"], ["cortex-a57"]),
]


def output_of(command: list[str], given: str = "") -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def function_lines(assembly: str, pattern: str) -> list[str]:
    """Its labels and instructions."""
    symbols = re.findall(r"^(_Z\w+):", assembly, re.MULTILINE)
    names = output_of(["c++filt"], "\n".join(symbols)).splitlines()
    (symbol,) = (s for s, name in zip(symbols, names, strict=True) if re.search(pattern, name) and "{" not in name)
    body = assembly.split(f"\n{symbol}:")[1].split("\t.size")[0]
    lines = (re.sub(r"(//|@).*", "", line).strip() for line in body.splitlines())
    return [line for line in lines if line and (line.endswith(":") or not line.startswith("."))]


def main_loop(lines: list[str]) -> list[str]:
    """Of the loops with no other inside and no call, the one with the most multiply-adds. The shortest wins a tie."""
    labels = {line[:-1]: position for position, line in enumerate(lines) if line.endswith(":")}
    loops = [
        (labels[line.split()[-1]], end) for end, line in enumerate(lines) if labels.get(line.split()[-1], end) < end
    ]
    busy = [(start, end) for start, end in loops if any(map(MULTIPLY_ADD.match, lines[start:end]))]
    busy = [(start, end) for start, end in busy if not any(line.startswith("bl\t") for line in lines[start:end])]
    inner = [loop for loop in busy if not any(loop[0] <= o[0] and o[1] <= loop[1] and o != loop for o in busy)]
    bodies = [[line for line in lines[start : end + 1] if not line.endswith(":")] for start, end in inner]
    return max(bodies, key=lambda body: (len(list(filter(MULTIPLY_ADD.match, body))), -len(body)))


def modelled(mca: str, target: Target, core: str, loop: list[str], figure: str) -> float:
    triple = "thumbv8-linux-gnueabihf" if target.name == "ARMv7" else target.triple
    source = "\n".join(line for line in loop if ".L" not in line)  # the branches
    report = output_of([mca, f"-mtriple={triple}", f"-mcpu={core}", "-iterations=100"], source)
    return float(re.findall(rf"{figure}:\s+([\d.]+)", report)[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mca", default="llvm-mca-19")
    parser.add_argument("--show", action="store_true", help="print each loop")
    args = parser.parse_args()
    faults = []
    for target in TARGETS:
        print(f"| {target.name} loop | Compiler | Instructions | Multiply-adds | Spills | ", end="")
        print(" | ".join(target.cores) + " | Bound |\n|---|---|" + "--:|" * (len(target.cores) + 4))
        with ThreadPoolExecutor() as pool:
            assemblies = dict(zip(("GCC", "Clang"), pool.map(target.assembly, ("GCC", "Clang")), strict=True))
        for kernel, pattern in (
            KERNELS | (AARCH64_KERNELS | ARMV82_KERNELS if target.name == "AArch64" else {})
        ).items():
            for compiler, assembly in assemblies.items():
                loop = main_loop(function_lines(assembly, pattern))
                arithmetic, spills = (list(filter(kind.match, loop)) for kind in (MULTIPLY_ADD, STACK_ACCESS))
                cycles = [
                    math.nan
                    if core == "cortex-a53" and kernel in ARMV82_KERNELS
                    else modelled(args.mca, target, core, loop, "Total Cycles") / 100
                    for core in target.cores
                ]
                bound = modelled(args.mca, target, target.cores[-1], arithmetic, "Block RThroughput")
                figures = " | ".join(f"{n:.0f}" for n in (len(loop), len(arithmetic), len(spills), *cycles, bound))
                figures = figures.replace("nan", "")
                print(f"| {kernel} | {compiler} | {figures} |", *(loop if args.show else []), sep="\n    ")
                if spills or (kernel.startswith("GEMM") and target.name == "AArch64" and cycles[-1] > 1.15 * bound):
                    faults.append(f"{kernel} on {target.name} with {compiler}")
        print()
    if faults:
        raise SystemExit("These loops spill, or miss their bound: " + "; ".join(faults))


if __name__ == "__main__":
    main()
