"""ARM cores under qemu, each with a Debian that has Python and the peers, and a build of Tenon."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Architecture:
    toolchain: str
    qemu: str
    debian: str
    triple: str
    wheel_platforms: tuple[str, ...]
    peers: tuple[str, ...]
    getppid: int


AARCH64 = Architecture(
    "aarch64", "qemu-aarch64", "arm64", "aarch64-linux-gnu",
    ("manylinux_2_27_aarch64", "manylinux_2_28_aarch64", "manylinux_2_17_aarch64"),
    ("numpy<2", "ai-edge-litert", "ncnn"), 173,
)  # fmt: skip
ARMV7 = Architecture(
    "armv7", "qemu-arm", "armhf", "arm-linux-gnueabihf",
    ("manylinux_2_31_armv7l", "manylinux_2_34_armv7l"),
    ("tflite-runtime", "ncnn"), 64,
)  # fmt: skip


@dataclass(frozen=True)
class Core:
    architecture: Architecture
    qemu_cpu: str
    part: int  # this and the features are what /proc/cpuinfo shows, from which every runtime picks its kernels
    features: str
    llvm_model: str | None = None  # without, only instructions are counted


ARMV8 = "fp asimd evtstrm crc32 cpuid"
ARMV82 = f"{ARMV8} atomics fphp asimdhp asimdrdm lrcpc dcpop asimddp"
CORES = {
    "cortex-a76": Core(AARCH64, "cortex-a76", 0xD0B, ARMV82, "neoverse-n1"),  # LLVM's model of the same design
    "cortex-a710": Core(AARCH64, "max,sve=off,sme=off,pauth=off", 0xD47, f"{ARMV82} asimdfhm i8mm bf16", "neoverse-n2"),
    "cortex-a72": Core(AARCH64, "cortex-a72", 0xD08, ARMV8, "cortex-a72"),
    # llvm-mca overcharges the loops that are scheduled by hand for in-order cores, and has no model of ARMv7's.
    "cortex-a55": Core(AARCH64, "cortex-a76", 0xD05, ARMV82),
    "cortex-a53": Core(AARCH64, "cortex-a53", 0xD03, ARMV8),
    "cortex-a7": Core(
        ARMV7, "cortex-a7", 0xC07, "half thumb fastmult vfp edsp neon vfpv3 tls vfpv4 idiva idivt vfpd32"
    ),
}


def call(*words: object) -> None:
    subprocess.run(list(map(str, words)), check=True, stdout=sys.stderr)


class Emulator:
    """All that it unpacks and builds lies in `folder`. Nothing is installed."""

    def __init__(self, core: str, folder: Path) -> None:
        self.core = CORES[core]
        self.folder = folder / self.core.architecture.toolchain
        self.plugin = folder / "count_blocks.so"
        self.probe = self.folder / "build/probe"
        self.root = self.folder / core
        if not (self.folder / "site").exists():
            self.unpack_debian()
            self.unpack_peers()
        if not self.plugin.exists():
            call("g++", "-std=c++17", "-O2", "-shared", "-fPIC", HERE / "count_blocks.cpp", "-o", self.plugin)
        if not self.root.exists():
            self.make_root()

    def unpack_debian(self) -> None:
        state, name = self.folder / "apt", self.core.architecture.debian
        for part in ("lists/partial", "cache/archives/partial"):
            (state / part).mkdir(parents=True, exist_ok=True)
        (state / "status").touch()
        settings = {
            "Dir::State::Lists": state / "lists",
            "Dir::State::status": state / "status",
            "Dir::Cache": state / "cache",
            "APT::Architecture": name,
            "APT::Architectures": name,
            "APT::Install-Recommends": "false",
            "APT::Sandbox::User": "root",
        }
        apt = ["apt-get", "-qq", *(f"-o{key}={value}" for key, value in settings.items())]
        call(*apt, "update")
        call(*apt, "install", "-y", "--download-only", "python3-numpy", "libstdc++6", "libgomp1")
        for package in state.glob("cache/archives/*.deb"):
            call("dpkg-deb", "-x", package, self.folder / "debian")

    def unpack_peers(self) -> None:
        architecture = self.core.architecture
        platforms = (f"--platform={name}" for name in architecture.wheel_platforms)
        options = ("--quiet", "--no-deps", "--no-compile", "--only-binary=:all:", "--python-version=3.11", *platforms)
        call(sys.executable, "-m", "pip", "install", *options, "--target", self.folder / "site", *architecture.peers)

    def make_root(self) -> None:
        """qemu looks here first for any file that the guest opens."""
        (self.root / "proc").mkdir(parents=True)
        for name in ("lib", "usr"):
            (self.root / name).symlink_to(self.folder / "debian" / name)
        entry = (
            f"Features\t: {self.core.features}\nCPU implementer\t: 0x41\nCPU architecture: 8\n"
            f"CPU variant\t: 0x1\nCPU part\t: {self.core.part:#x}\nCPU revision\t: 0\n\n"
        )
        entries = (f"processor\t: {cpu}\n{entry}" for cpu in range(os.cpu_count() or 1))
        (self.root / "proc/cpuinfo").write_text("".join(entries))

    def build_tenon(self) -> None:
        toolchain = HERE.parents[1] / f"cmake/toolchains/{self.core.architecture.toolchain}.cmake"
        call("cmake", "-S", HERE, "-B", self.probe.parent, "-GNinja", "--toolchain", toolchain, "--log-level=WARNING")
        call("cmake", "--build", self.probe.parent, "--parallel", os.cpu_count())

    def count_blocks(self, runtime: str, arguments: list[object], blocks: Path) -> None:
        """The arguments are those of probe.cpp."""
        architecture, debian = self.core.architecture, self.folder / "debian"
        program = [self.probe] if runtime == "Tenon" else [debian / "usr/bin/python3.11", HERE / "guest.py", runtime]
        libraries = (debian / "usr/lib" / architecture.triple / name for name in ("blas", "lapack"))
        environment = {
            "PYTHONHOME": debian / "usr",
            "PYTHONPATH": f"{self.folder}/site:{debian}/usr/lib/python3/dist-packages",
            "PYTHONPYCACHEPREFIX": self.folder / "pyc",
            "LD_LIBRARY_PATH": ":".join(map(str, libraries)),
            "OPENBLAS_NUM_THREADS": 1,
        }
        qemu = [architecture.qemu, "-cpu", self.core.qemu_cpu, "-L", self.root]
        plugin = ["-plugin", f"{self.plugin},mark={architecture.getppid},out={blocks}"]
        variables = (word for key, value in environment.items() for word in ("-E", f"{key}={value}"))
        call(*qemu, *plugin, *variables, *program, *arguments)
