"""What the blocks that count_blocks.cpp counted cost, in all and for each function.

llvm-mca models each block as a loop of its own, with all data in the nearest cache and every branch foreseen.
"""

import bisect
import re
import subprocess
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

BRANCHES = r"b|bl|br|blr|ret|b\.\w+|cbn?z|tbn?z"
SYSTEM = r"svc|dmb|isb|mrs|msr|dc|hint|bti|\w*pac\w*|aut\w+|cas\w*|swp\w*|(ld|st)(add|clr|set|apr)\w*"
NOT_MODELLED = re.compile(rf"({BRANCHES}|{SYSTEM})\b")
FEATURES = "-mattr=+dotprod,+fullfp16,+fp16fml,+i8mm,+bf16,+lse,+rcpc,+rdm"
TURNS = 50
COVERAGE = 0.99  # of the instructions. The other blocks get the same cycles for each instruction.


@dataclass
class Block:
    count: int
    address: int
    length: int
    code: bytes
    cost: float = 0  # of all its runs
    text: list[str] = field(default_factory=list)

    @property
    def instructions(self) -> int:
        return self.count * self.length


def output_of(command: list[str], given: str = "") -> str:
    return subprocess.run(command, input=given, capture_output=True, text=True, check=True).stdout


def read_blocks(path: Path) -> list[Block]:
    """The busiest first."""
    rows = map(str.split, path.read_text().splitlines())
    blocks = [
        Block(int(count), int(address), int(length), bytes.fromhex(code)) for count, address, length, code in rows
    ]
    return sorted(blocks, key=lambda block: -block.instructions)


def disassemble(blocks: list[Block]) -> None:
    code = " ".join(f"{byte:#x}" for block in blocks for byte in block.code)
    text = output_of(["llvm-mc-19", "--disassemble", "-triple=aarch64", FEATURES], code)
    lines = iter(line.strip() for line in text.splitlines() if line.strip() != ".text")
    for block in blocks:
        block.text = [next(lines) for _ in range(block.length)]


def set_costs(blocks: list[Block], llvm_model: str | None) -> None:
    """In cycles or, without a model, in instructions."""
    cycles_per_instruction = 1.0
    hot: list[Block] = []
    if llvm_model:
        total, covered = sum(block.instructions for block in blocks), 0
        while covered < COVERAGE * total:
            hot.append(blocks[len(hot)])
            covered += hot[-1].instructions
        disassemble(hot)
        regions = ("\n".join("nop" if NOT_MODELLED.match(line) else line for line in block.text) for block in hot)
        source = "".join(f"# LLVM-MCA-BEGIN\n{region}\n# LLVM-MCA-END\n" for region in regions)
        views = ["--all-views=false", "--summary-view"]
        mca = ["llvm-mca-19", "-mtriple=aarch64", f"-mcpu={llvm_model}", FEATURES, f"-iterations={TURNS}", *views]
        for block, cycles in zip(hot, re.findall(r"Total Cycles: +(\d+)", output_of(mca, source)), strict=True):
            block.cost = block.count * int(cycles) / TURNS
        cycles_per_instruction = sum(block.cost for block in hot) / covered
    for block in blocks[len(hot) :]:
        block.cost = block.instructions * cycles_per_instruction


def short_name(signature: str) -> str:
    name = re.sub(r"tenon::detail::|std::|, (std::)?integer_sequence<[^>]*> ?", "", signature)
    return re.sub(r"^(void|int|long) |\([^()]*\)( const)?$", "", name)[:110]


def by_function(blocks: list[Block], program: Path) -> list[tuple[str, list[Block]]]:
    """The costliest first."""
    table = output_of(["llvm-nm-19", "--demangle", "--numeric-sort", "--defined-only", str(program)])
    symbols = [(int(at, 16) & ~1, name) for at, name in re.findall(r"^(\w+) [tTwWi] ([^$].*)", table, re.MULTILINE)]
    starts = [start for start, _ in symbols]
    functions = defaultdict(list)
    for block in blocks:
        functions[short_name(symbols[bisect.bisect(starts, block.address) - 1][1])].append(block)
    return sorted(functions.items(), key=lambda item: -sum(block.cost for block in item[1]))
