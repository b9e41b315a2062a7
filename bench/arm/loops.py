#!/usr/bin/env python3
"""Count what the NEON kernels' main loops hold, and model their cycles with llvm-mca. Prints Markdown.

Fails if a loop spills, or if a GEMM loop copies more than two vectors or is over 15% above its multiply-adds.
Needs g++-aarch64-linux-gnu, g++-arm-linux-gnueabihf, clang and llvm-19.
"""

import argparse
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KERNELS = {
    "GEMM, float": r"neon::Microkernel<float, .*ByLaneLoop.*>::multiply\(",
    "GEMM, int8 as 16 bits": r"neon::Microkernel<int, .*ByLaneLoop.*>::multiply\(",
    "First layer": r"direct_row<2, 2>\(",
    "Depthwise 3x3": r"depthwise_row<3, 1, false, 0>\(",
    "Depthwise 5x5": r"depthwise_row<5, 1, false, 0>\(",
    "Winograd input": r"winograd_input<6, true>\(",
    "Winograd output": r"winograd_output<6, 4, true>\(",
}
AARCH64_KERNELS = {
    "GEMM, int8 by bytes": r"Microkernel<int, .*BytesLoop.*>::multiply\(",
    "GEMM, int8 by dot products": r"armv82::Microkernel<int, .*ByLaneLoop.*>::multiply\(",
    "GEMM, int8 by matrices": r"Microkernel<int, .*MatrixLoop.*>::multiply\(",
    "GEMM, bf16 by matrices": r"Microkernel<float, .*MatrixLoop.*>::multiply\(",
    "GEMM, fp16": r"halves::Microkernel<.*ByLaneLoop.*>::multiply\(",
    "int8 depthwise 3x3": r"neon::slide_quantized<3, 1, false, .*>\(",
    "int8 depthwise 3x3, by dot products": r"armv82::slide_quantized<3, 1, false, .*>\(",
    "In order, A53, float": r"Microkernel<float, .*A53Loop.*>::multiply\(",
    "In order, A55, float": r"Microkernel<float, .*A55Loop.*>::multiply\(",
    "In order, A55, int8": r"Microkernel<int, .*A55Loop.*>::multiply\(",
    "In order, A55, fp16": r"halves::Microkernel<.*A55Loop.*>::multiply\(",
}
ARMV7_KERNELS = {"int8 depthwise 3x3": r"convolve_some<3, 3, 1, 0, 4>\("}
MULTIPLY_ADD = re.compile(r"(fml[as]|vml[as]|vfm[as]|smlal2?|smull|vmlal|vmull|sdot|smmla|bfmmla)\b")
VECTOR_COPY = re.compile(r"(mov\s+v\d+\.16b|vmov\s+q|vorr\s+q)")
STACK_ACCESS = re.compile(r"(v?ld|v?st).*\[(sp\b|x29, #-)|v?(push|pop)|v(ld|st)m")


@dataclass
class Target:
    name: str
    triple: str
    flags: list[str]
    core: str  # out of order: llvm-mca overcharges loops that are scheduled for the others

    def assembly(self, compiler: str) -> str:
        start = [f"{self.triple}-g++", "-Wno-psabi"] if compiler == "GCC" else ["clang++", f"--target={self.triple}"]
        options = ["-std=c++17", "-O2", "-S", "-o", "-", f"-I{ROOT}/include", "-idirafter", "/usr/include"]
        return output_of([*start, *self.flags, *options, f"{ROOT}/bench/arm/loops.cpp"])


TARGETS = [
    Target("AArch64", "aarch64-linux-gnu", [], "neoverse-n1"),
    Target("ARMv7", "arm-linux-gnueabihf", ["-mfpu=neon-vfpv4", "-mthumb"], "cortex-a57"),
]


def output_of(command: list[str], given: str = "") -> str:
    return subprocess.run(command, input=given, stdout=subprocess.PIPE, text=True, check=True).stdout


def function_lines(assembly: str, pattern: str) -> list[str]:
    """Its labels and instructions."""
    symbols = re.findall(r"^(_Z\w+):", assembly, re.MULTILINE)
    names = output_of(["c++filt"], "\n".join(symbols)).splitlines()
    (symbol,) = (s for s, name in zip(symbols, names, strict=True) if re.search(pattern, name) and "{" not in name)
    body = assembly.split(f"\n{symbol}:")[1].split("\t.size")[0]
    lines = (re.sub(r"(//|@|^#(NO_)?APP).*", "", line).strip() for line in body.splitlines())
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
        print(f"| {target.name} loop | Compiler | Instructions | Multiply-adds | Spills | Copies | Cycles | Bound |")
        print("|---|---|" + "--:|" * 6)
        with ThreadPoolExecutor() as pool:
            assemblies = dict(zip(("GCC", "Clang"), pool.map(target.assembly, ("GCC", "Clang")), strict=True))
        for kernel, pattern in (KERNELS | (AARCH64_KERNELS if target.name == "AArch64" else ARMV7_KERNELS)).items():
            for compiler, assembly in assemblies.items():
                loop = main_loop(function_lines(assembly, pattern))
                arithmetic, spills, copies = (
                    list(filter(kind.match, loop)) for kind in (MULTIPLY_ADD, STACK_ACCESS, VECTOR_COPY)
                )
                core = "neoverse-n2" if "matrices" in kernel else target.core
                cycles = modelled(args.mca, target, core, loop, "Total Cycles") / 100
                bound = modelled(args.mca, target, core, arithmetic, "Block RThroughput")
                timed = f"{cycles:.1f} | {bound:.0f}" if not kernel.startswith("In order") else " | "
                counts = " | ".join(str(len(lines)) for lines in (loop, arithmetic, spills, copies))
                print(f"| {kernel} | {compiler} | {counts} | {timed} |", *(loop if args.show else []), sep="\n    ")
                is_product = kernel.startswith(("GEMM", "In order"))
                if spills or (is_product and len(copies) > 2) or (kernel.startswith("GEMM") and cycles > 1.15 * bound):
                    faults.append(f"{kernel} on {target.name} with {compiler}")
        print()
    if faults:
        raise SystemExit("These loops spill, copy, or miss their bound: " + "; ".join(faults))


if __name__ == "__main__":
    main()
