#!/usr/bin/env python3
"""Turn kernels/ into the headers in include/tenon/gpu/generated. Needs glslang-tools and spirv-tools.

OpenCL gets the source text, and Vulkan gets SPIR-V. The host gets each kernel's parameter struct, so that the
two sides cannot disagree about it.
"""

import argparse
import re
import struct
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KERNELS = ROOT / "kernels"
GENERATED = ROOT / "include/tenon/gpu/generated"
INCLUDE = re.compile(r'^#include "(.+)"\n', re.MULTILINE)
STRUCT = re.compile(r"^STRUCT\((\w+)\) \{\n(.*?)^\};", re.MULTILINE | re.DOTALL)
LONGEST_LITERAL = 16000  # MSVC's limit


def files_of(path: Path) -> list[Path]:
    """A file after all that it includes, each once."""
    included = [file for name in INCLUDE.findall(path.read_text()) for file in files_of(KERNELS / name)]
    return list(dict.fromkeys([KERNELS / "common/basics.h", *included, path]))


def code_of(path: Path) -> str:
    lines = (re.sub(r"\s*//.*", "", line).strip() for line in INCLUDE.sub("", path.read_text()).splitlines())
    return "".join(re.sub(" +", " ", line) + "\n" for line in lines if line)


def symbol_of(path: Path) -> str:
    return f"{path.stem}_{path.suffix[1:]}"


def spirv_of(kernel: Path) -> tuple[int, ...]:
    files = [KERNELS / "prelude/vulkan.h", *files_of(kernel)]
    source = "#version 450\n#extension GL_GOOGLE_cpp_style_line_directive : require\n"
    source += "".join(f'#line 1 "{file.name}"\n' + INCLUDE.sub("\n", file.read_text()) for file in files)
    with tempfile.TemporaryDirectory() as folder:
        glsl, module = Path(folder, "kernel.comp"), Path(folder, "kernel.spv")
        glsl.write_text(source)
        # Inlining and unrolling are left to the driver, which knows the constants.
        shrink = ["--eliminate-dead-functions", "--ssa-rewrite", "--eliminate-dead-code-aggressive"]
        shrink += ["--strip-debug", "--compact-ids"]
        for command in (
            ["glslangValidator", "--quiet", "--target-env", "vulkan1.0", "-o", module, glsl],
            ["spirv-opt", "--target-env=vulkan1.0", *shrink, "-o", module, module],
            ["spirv-val", "--target-env", "vulkan1.0", module],
        ):
            if subprocess.run([str(word) for word in command], check=False).returncode != 0:
                sys.exit(f"{kernel.name} does not compile")
        data = module.read_bytes()
    return struct.unpack(f"<{len(data) // 4}I", data)


def header(purpose: str, body: str) -> str:
    return (
        f"// {purpose}\n// Generated from kernels/ by tools/embed_kernels.py. Do not edit.\n// clang-format off\n"
        f"#pragma once\n\n#include <cstdint>\n\nnamespace tenon::detail::gpu {{\n\n{body}\n"
        "}  // namespace tenon::detail::gpu\n"
    )


def interface_header(kernels: list[Path], files: list[Path]) -> str:
    structs = {name: members for file in files for name, members in STRUCT.findall(file.read_text())}
    shared = [name for name in structs if name.endswith("Parameters")]
    nested = [name for name in structs if any(re.search(rf"^ *{name} ", structs[s], re.MULTILINE) for s in shared)]
    body = f"enum class Source {{ {', '.join(kernel.stem for kernel in kernels)} }};\n"
    body += "inline constexpr const char* source_names[] = {" + ", ".join(f'"{k.stem}"' for k in kernels) + "};\n"
    body += "\nstruct Int4 {\n  std::int32_t x, y, z, w;\n};\n"
    for name in nested + shared:
        members = re.sub(r"\bint\b", "std::int32_t", structs[name].replace("int4 ", "Int4 "))
        body += f"\nstruct {name} {{\n{members}}};\nstatic_assert(sizeof({name}) % 16 == 0);\n"
    return header("The kernels, and their parameters.", body)


def opencl_header(kernels: list[Path], files: list[Path]) -> str:
    prelude = KERNELS / "prelude/opencl.h"
    body = ""
    for file in [prelude, *files]:
        if len(code_of(file)) > LONGEST_LITERAL:
            sys.exit(f"{file.name} is too long for one string: split it")
        body += f'inline constexpr char {symbol_of(file)}[] = R"(\n{code_of(file)})";\n\n'
    lists = [[symbol_of(file) for file in [prelude, *files_of(kernel)]] for kernel in kernels]
    body += f"inline constexpr const char* opencl_sources[][{max(map(len, lists))}] = {{\n"
    body += "".join(f"    {{{', '.join(symbols)}}},\n" for symbols in lists) + "};\n"
    return header("The text of each kernel, in pieces, for OpenCL.", body)


def spirv_header(kernels: list[Path]) -> str:
    body, table = "", ""
    for kernel in kernels:
        words = textwrap.fill(", ".join(map(str, spirv_of(kernel))), 240).replace(" ", "")
        body += f"inline constexpr std::uint32_t {kernel.stem}_spirv[] = {{\n{words}}};\n\n"
        table += f"    {{{kernel.stem}_spirv, sizeof {kernel.stem}_spirv}},\n"
    body += "struct SpirvModule {\n  const std::uint32_t* words;\n  std::uint32_t bytes;\n};\n"
    body += f"inline constexpr SpirvModule spirv_modules[] = {{\n{table}}};\n"
    return header("Each kernel as SPIR-V, for Vulkan.", body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a header is stale")
    args = parser.parse_args()
    kernels = sorted(KERNELS.glob("*.kernel"))
    files = list(dict.fromkeys(file for kernel in kernels for file in files_of(kernel)))
    for name, text in {
        "interface.hpp": interface_header(kernels, files),
        "opencl.hpp": opencl_header(kernels, files),
        "spirv.hpp": spirv_header(kernels),
    }.items():
        path = GENERATED / name
        if path.exists() and path.read_text() == text:
            continue
        if args.check:
            sys.exit(f"{path.relative_to(ROOT)} is stale: run tools/embed_kernels.py")
        path.write_text(text)


if __name__ == "__main__":
    main()
