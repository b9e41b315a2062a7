#!/usr/bin/env python3
"""Show what real GPUs' compilers make of the kernels that Tenon gives each of them by default. Prints Markdown.

Fails if one of those spills or uses scratch memory. Nothing is run, so this proves no speed.
It needs Debian 12 on x86-64 with g++-aarch64-linux-gnu and libllvm14, and downloads 0.4 GB.
"""

import argparse
import os
import re
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import inner_loops
from compilers import ROOT, Compiled, Kernel, Mesa, build, intel_opencl, nvidia_opencl, run

TRAITS = ROOT / "tests/gpus"


@dataclass(frozen=True)
class Target:
    title: str
    traits: str
    api: str
    compiler: Callable[[Path], Callable[[Kernel], Compiled]]
    dialect: inner_loops.Dialect | None = None


def mesa(architecture: str, driver: str, shim: str, **settings: str) -> Callable[[Path], Mesa]:
    return partial(Mesa, architecture=architecture, driver=driver, shim=shim, settings=settings)


def radv(chip: str) -> Callable[[Path], Mesa]:
    return mesa("amd64", "radeon", "amdgpu", AMDGPU_GPU_ID=chip)


NVK = mesa("amd64", "nouveau", "nouveau", NOUVEAU_CHIPSET="172", NVK_I_WANT_A_BROKEN_VULKAN_DRIVER="1")
TURNIP = mesa("arm64", "freedreno", "freedreno", FD_GPU_ID="660")
PANVK = mesa(
    "arm64",
    "panfrost",
    "panfrost",
    PAN_GPU_ID="a867",
    PAN_I_WANT_A_BROKEN_VULKAN_DRIVER="1",
    BIFROST_MESA_DEBUG="shaderdb",
)
V3DV = mesa("arm64", "broadcom", "v3d", V3D_GPU_ID="71", V3D_DEBUG="shaderdb")
TARGETS = {
    "nvidia": Target("NVIDIA H100, by NVIDIA's OpenCL compiler", "ampere", "opencl", nvidia_opencl, inner_loops.NVIDIA),
    "ampere": Target("NVIDIA Ampere, by NVK", "ampere", "vulkan", NVK),
    "rdna2": Target("AMD RDNA2, by RADV", "rdna2", "vulkan", radv("navi21"), inner_loops.AMD),
    "rdna3": Target("AMD RDNA3, by RADV", "rdna3", "vulkan", radv("navi31"), inner_loops.AMD),
    "renoir": Target("AMD Renoir APU, by RADV", "renoir", "vulkan", radv("renoir"), inner_loops.AMD),
    "intel": Target("Intel Iris Xe, by Intel's OpenCL compiler", "iris-xe", "opencl", intel_opencl, inner_loops.INTEL),
    "adreno": Target("Adreno 660, by Turnip", "adreno", "vulkan", TURNIP, inner_loops.ADRENO),
    "mali": Target("Mali-G610, by PanVK", "mali", "vulkan", PANVK),
    "pi5": Target("Raspberry Pi 5, by V3DV", "pi5", "vulkan", V3DV),
}


def kernels_of(target: Target, args: argparse.Namespace) -> dict[Kernel, list[str]]:
    """Each with the layer that first needs it, its numbers, its sizes, and its name."""
    lister = build(args.folder / "list-kernels", "list_kernels.cpp", "g++", "-std=c++17")
    sources = args.folder / "sources" / target.traits
    sources.mkdir(parents=True, exist_ok=True)
    kernels: dict[Kernel, list[str]] = {}
    for line in run(lister, TRAITS / f"{target.traits}.txt", target.api, sources, args.variant).stdout.splitlines():
        layer, numbers, sizes, algorithm, name, file, options, subgroup_size, constants = line.split("\t")
        variant = re.search(r"(local|register|matrices|depthwise by) [^,+]*", algorithm)
        is_tiled = re.search("product|dots|depthwise", name)
        row = [layer, numbers, sizes, f"{name}: {variant[0].strip()}" if variant and is_tiled else name]
        if re.search(args.only, " ".join(row)):
            kernels.setdefault(Kernel(Path(file), options, subgroup_size, tuple(constants.split(", "))), row)
    return kernels


def report(target: Target, args: argparse.Namespace) -> list[str]:
    """Returns the kernels that spill."""
    print(f"\n{target.title}\n")
    print("| Layer | Numbers | Sizes | Kernel | Registers | Spills | Inner loop | Multiply-adds | Memory |")
    print("|---|---|---|---|--:|--:|--:|--:|--:|")
    kernels = kernels_of(target, args)
    spilling = []
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for row, compiled in zip(kernels.values(), pool.map(target.compiler(args.folder), kernels), strict=True):
            loop = inner_loops.inner_loop(target.dialect, compiled.assembly) if target.dialect else []
            shares = ["", "", ""]
            if loop and target.dialect:
                mix = inner_loops.mix_of(target.dialect, loop)
                shares = [str(len(loop)), *(f"{mix[kind] / len(loop):.0%}" for kind in ("multiply-adds", "memory"))]
            print(f"| {' | '.join([*row, compiled.registers, str(compiled.spills), *shares])} |", flush=True)
            if args.list:
                print("\n```", *(loop or [compiled.assembly]), "```\n", sep="\n")
            if compiled.spills > 0:
                spilling.append(f"{target.title}: {', '.join(row)}")
    return spilling


def record(target: Target, folder: Path) -> None:
    compiler = target.compiler(folder)
    if isinstance(compiler, Mesa):
        heading = f"# {target.title} of Mesa 25.0, on Mesa's stand-in for its kernel driver.\n"
        (TRAITS / f"{target.traits}.txt").write_text(heading + compiler.traits())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--gpus", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument("--only", default="", metavar="PATTERN", help='for the rows, such as "^convolution float32"')
    parser.add_argument("--variant", default="", help='in place of the default, such as "register 4x8 in 8x8"')
    parser.add_argument("--list", action="store_true", help="also print each inner loop")
    parser.add_argument("--record", action="store_true", help="write the drivers' traits into tests/gpus")
    parser.add_argument("--folder", type=Path, default=ROOT / "build/gpu", help="for downloads and builds")
    args = parser.parse_args()
    args.folder = args.folder.resolve()
    args.folder.mkdir(parents=True, exist_ok=True)
    if args.record:
        for name in args.gpus:
            record(TARGETS[name], args.folder)
    elif spilling := [kernel for name in args.gpus for kernel in report(TARGETS[name], args)]:
        sys.exit("\nThese kernels spill:\n" + "\n".join(spilling))


if __name__ == "__main__":
    main()
