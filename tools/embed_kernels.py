#!/usr/bin/env python3
"""Turn kernels/ into the headers in include/tenon/gpu/generated. Needs glslang-tools and spirv-tools.

OpenCL gets the source text, and Vulkan gets SPIR-V. The host gets each kernel's parameter struct, so that the
two sides cannot disagree about it.

Cooperative matrices are newer than Debian 12's tools. Their kernel is compiled only with --newer-tools, and otherwise
its header just has to come from the present source.
"""

import argparse
import hashlib
import re
import struct
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
KERNELS = ROOT / "kernels"
GENERATED = ROOT / "include/tenon/gpu/generated"
INCLUDE = re.compile(r'^#include "(.+)"\n', re.MULTILINE)
STRUCT = re.compile(r"^STRUCT\((\w+)\) \{\n(.*?)^\};", re.MULTILINE | re.DOTALL)
SIZES = re.compile(r"^SIZES\((\w+)\)", re.MULTILINE)
SIZE = re.compile(r"\bSIZE\(([\w.]+)\)")
FIRST_SIZE_CONSTANT = 16
LONGEST_LITERAL = 16000  # MSVC's limit

# The text between two includes of a file: the file, the number of its first line, and the text.
Piece = tuple[Path, int, str]


def pieces_of(kernel: Path) -> list[Piece]:
    """A kernel with its includes in their places, each once."""

    def expand(path: Path) -> Iterator[Piece]:
        line = 1
        for position, part in enumerate(INCLUDE.split(path.read_text())):
            yield from expand(KERNELS / part) if position % 2 else [(path, line, part)]
            line += 1 if position % 2 else part.count("\n")

    everything = [*expand(KERNELS / "common/basics.h"), *expand(kernel)]
    return [piece for piece in dict.fromkeys(everything) if code_of(piece[2])]


def code_of(text: str) -> str:
    lines = (re.sub(r"\s*//.*", "", line).strip() for line in text.splitlines())
    return "".join(re.sub(" +", " ", line) + "\n" for line in lines if line)


def uses_matrices(kernel: Path) -> bool:
    return "GL_KHR_cooperative_matrix" in kernel.read_text()


def sizes_in(kind: str, structs: dict[str, str], path: str = "size") -> Iterator[str]:
    """A name for each int of a struct, in their order."""
    if kind == "int":
        yield path
        return
    for line in code_of(structs[kind]).splitlines():
        member, *names = re.findall(r"\w+", line)
        for name in names:
            yield from sizes_in(member, structs, f"{path}_{name}")


def glsl_of(kernel: Path) -> str:
    prelude = KERNELS / "prelude/vulkan.h"
    pieces = [(prelude, 1, prelude.read_text()), *pieces_of(kernel)]
    source = "#version 450\n#extension GL_GOOGLE_cpp_style_line_directive : require\n"
    source += "".join(f'#line {line} "{path.name}"\n{text}' for path, line, text in pieces)
    if sizes := SIZES.search(source):
        numbered = enumerate(sizes_in(sizes[1], dict(STRUCT.findall(source))), FIRST_SIZE_CONSTANT)
        source = source.replace(sizes[0], " ".join(f"CONSTANT({number}, {name})" for number, name in numbered))
    return SIZE.sub(lambda use: f"SIZE_OR_CONSTANT({use[1]}, size_{use[1].replace('.', '_')})", source)


def spirv_of(kernel: Path, tools: Path) -> tuple[int, ...]:
    target = "vulkan1.1" if uses_matrices(kernel) else "vulkan1.0"
    with tempfile.TemporaryDirectory() as folder:
        glsl, module = Path(folder, "kernel.comp"), Path(folder, "kernel.spv")
        glsl.write_text(glsl_of(kernel))
        # Only loops of a literal length are unrolled. The rest, and inlining, are left to the driver.
        unroll = ["--loop-unroll", "--simplify-instructions", "--eliminate-dead-branches", "--merge-blocks"]
        passes = ["--eliminate-dead-functions", "--ssa-rewrite", *unroll, *unroll]  # once for each level of nesting
        passes += ["--redundancy-elimination", "--eliminate-dead-code-aggressive", "--strip-debug", "--compact-ids"]
        for command in (
            [tools / "glslangValidator", "--quiet", "--target-env", target, "-o", module, glsl],
            [tools / "spirv-opt", f"--target-env={target}", *passes, "-o", module, module],
            [tools / "spirv-val", "--target-env", target, module],
        ):
            if subprocess.run([str(word) for word in command], check=False).returncode != 0:
                sys.exit(f"{kernel.name} does not compile")
        data = module.read_bytes()
    return struct.unpack(f"<{len(data) // 4}I", data)


def differences(words: tuple[int, ...]) -> bytes:
    """As gpu/vulkan/packed_module.hpp reads them, which also gives the reason."""
    numbers, at = list(words[:5]), 5
    latest: dict[tuple[int, int], int] = {}
    while at < len(words):
        length, opcode = divmod(words[at], 0x10000)
        numbers += [opcode, length]
        for position, word in enumerate(words[at + 1 : at + length]):
            slot = opcode % 256, min(position, 7)
            step = (word - latest.get(slot, 0) + 2**31) % 2**32 - 2**31
            numbers.append(2 * step if step >= 0 else -2 * step - 1)
            latest[slot] = word
        at += length
    result = bytearray()
    for number in numbers:
        while number >= 128:
            result.append(number % 128 + 128)
            number //= 128
        result.append(number)
    return bytes(result)


def header(purpose: str, body: str, includes: str = "#include <cstdint>\n") -> str:
    return (
        f"// {purpose}\n// Generated from kernels/ by tools/embed_kernels.py. Do not edit.\n// clang-format off\n"
        f"#pragma once\n\n{includes}\nnamespace tenon::detail::gpu {{\n\n{body}\n}}  // namespace tenon::detail::gpu\n"
    )


def interface_header(kernels: list[Path]) -> str:
    structs = dict(STRUCT.findall("".join(text for kernel in kernels for _, _, text in pieces_of(kernel))))

    def with_members(name: str) -> list[str]:
        kinds = re.findall(r"^ *(\w+) ", structs[name], re.MULTILINE)
        return [*(inner for kind in kinds if kind in structs for inner in with_members(kind)), name]

    body = "enum class Source {\n" + "".join(f"  {kernel.stem},\n" for kernel in kernels) + "};\n"
    body += "inline constexpr const char* source_names[] = {" + ", ".join(f'"{k.stem}"' for k in kernels) + "};\n"
    body += "\nstruct Int4 {\n  std::int32_t x, y, z, w;\n};\nstruct Float4 {\n  float x, y, z, w;\n};\n"
    for name in dict.fromkeys(n for outer in structs if outer.endswith("Parameters") for n in with_members(outer)):
        members = re.sub(
            r"\bint\b", "std::int32_t", structs[name].replace("int4 ", "Int4 ").replace("float4 ", "Float4 ")
        )
        body += f"\nstruct {name} {{\n{members}}};\nstatic_assert(sizeof({name}) % 16 == 0);\n"
    return header("The kernels, and their parameters.", body)


def opencl_header(kernels: list[Path]) -> str:
    prelude = KERNELS / "prelude/opencl.h"
    lists = [[] if uses_matrices(k) else [(prelude, 1, prelude.read_text()), *pieces_of(k)] for k in kernels]
    symbols: dict[Piece, str] = {}
    body = ""
    for path, line, text in dict.fromkeys(piece for pieces in lists for piece in pieces):
        if len(code_of(text)) > LONGEST_LITERAL:
            sys.exit(f"{path.name} is too long for one string: split it")
        symbol = re.sub(r"\W", "_", str(path.relative_to(KERNELS)))
        symbols[path, line, text] = symbol + "_continued" * sum(known[0] == path for known in symbols)
        body += f'inline constexpr char {symbols[path, line, text]}[] = R"(\n{code_of(text)})";\n\n'
    body += f"inline constexpr const char* opencl_sources[][{max(map(len, lists))}] = {{\n"
    body += "".join(f"    {{{', '.join(symbols[piece] for piece in pieces)}}},\n" for pieces in lists) + "};\n"
    return header("The text of each kernel, in pieces, for OpenCL.", body)


def purpose_of(kernel: Path) -> str:
    source = hashlib.sha256(code_of(glsl_of(kernel)).encode()).hexdigest()[:16]
    return f"{kernel.name} as packed SPIR-V, from the source whose hash is {source}."


def module_header(kernel: Path, tools: Path) -> str:
    """A string, which takes a compiler far less time and memory than a list of numbers."""
    plain = differences(spirv_of(kernel, tools))
    deflated = zlib.compress(plain, level=9)[2:-4]  # without zlib's header and checksum
    units = [f"\\x{unit:x}" for unit in deflated]
    lines = "".join(f'\n"{"".join(units[start : start + 96])}"' for start in range(0, len(units), 96))
    body = f"inline constexpr PackedModule {kernel.stem}_spirv{{{len(plain)}, {len(deflated)},{lines}}};\n"
    return header(purpose_of(kernel), body, '#include "tenon/gpu/vulkan/packed_module.hpp"\n')


def spirv_header(kernels: list[Path]) -> str:
    includes = "".join(f'#include "tenon/gpu/generated/spirv/{kernel.stem}.hpp"\n' for kernel in kernels)
    body = "inline constexpr const PackedModule* packed_modules[] = {\n"
    body += "".join(f"    &{k.stem}_spirv,\n" for k in kernels) + "};\n"
    return header("Each kernel as SPIR-V, for Vulkan.", body, includes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a header is stale")
    parser.add_argument("--newer-tools", type=Path, metavar="FOLDER", help="with glslang 16 and SPIRV-Tools 2026")
    args = parser.parse_args()
    kernels = sorted(KERNELS.glob("*.kernel"))
    headers = {
        GENERATED / "interface.hpp": interface_header(kernels),
        GENERATED / "opencl.hpp": opencl_header(kernels),
        GENERATED / "spirv.hpp": spirv_header(kernels),
    }
    for kernel in kernels:
        path = GENERATED / f"spirv/{kernel.stem}.hpp"
        if not uses_matrices(kernel) or args.newer_tools:
            headers[path] = module_header(kernel, args.newer_tools if uses_matrices(kernel) else Path())
        elif not path.exists() or purpose_of(kernel) not in path.read_text():
            sys.exit(f"{path.relative_to(ROOT)} is stale: run tools/embed_kernels.py --newer-tools FOLDER")
    for path, text in headers.items():
        if path.exists() and path.read_text() == text:
            continue
        if args.check:
            sys.exit(f"{path.relative_to(ROOT)} is stale: run tools/embed_kernels.py")
        path.write_text(text)


if __name__ == "__main__":
    main()
