"""Real GPUs' compilers, unpacked into one folder. They need no GPU, and nothing is installed in the system.

Mesa's drivers are Debian 13's, on its stand-ins for kernel drivers, and those for ARM run under qemu. Intel's compiler
and the front end of NVIDIA's OpenCL are Debian 12's, and NVIDIA's assembler is from its own Python packages.
"""

import os
import re
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
NVIDIA_PACKAGES = ["nvidia-cuda-nvcc==13.0.88", "nvidia-cuda-nvdisasm==13.2.86"]


def run(*command: str | Path, environment: dict[str, str] | None = None) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, env=os.environ | (environment or {}), capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done


def unpack(root: Path, release: str, architecture: str, packages: list[str], *, with_dependencies: bool) -> None:
    """With apt in a state of its own, from the mirror that this system uses."""
    if (root / "unpacked").exists():
        return
    state = root / "apt"
    for folder in ("lists/partial", "cache/archives/partial", "empty"):
        (state / folder).mkdir(parents=True, exist_ok=True)
    (state / "status").touch()
    mirrors = run("apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)").stdout.split()
    mirror = next(address for address in mirrors if address.rstrip("/").endswith("/debian"))
    key = "/usr/share/keyrings/debian-archive-keyring.gpg"
    (state / "sources.list").write_text(f"deb [arch={architecture} signed-by={key}] {mirror} {release} main non-free\n")
    settings = {
        "Dir::Etc::SourceList": state / "sources.list",
        "Dir::Etc::SourceParts": state / "empty",
        "Dir::State::Lists": state / "lists",
        "Dir::State::status": state / "status",
        "Dir::Cache": state / "cache",
        "APT::Architecture": architecture,
        "APT::Architectures::": architecture,
        "APT::Install-Recommends": "false",
        "APT::Sandbox::User": "root",
    }
    apt = ["apt-get", "-qq", *(f"-o{name}={value}" for name, value in settings.items())]
    run(*apt, "update")
    archives = state / "cache/archives"
    if with_dependencies:
        run(*apt, "install", "-y", "--download-only", *packages)
    else:
        run("env", "-C", archives, *apt, "download", *packages)
    for package in archives.glob("*.deb"):
        run("dpkg-deb", "-x", package, root)
        package.unlink()
    (root / "unpacked").touch()


def build(program: Path, source: str, *command: str) -> Path:
    """Unless it is newer than all that it may include."""
    sources = [HERE / source]
    if source.endswith(".cpp"):
        gpu = ROOT / "include/tenon/gpu"
        sources += [*gpu.glob("vulkan/*"), *(ROOT / "tests/gpus").glob("*.hpp")]
        sources += gpu.rglob("*.hpp") if source == "list_kernels.cpp" else []
    if not program.exists() or any(file.stat().st_mtime > program.stat().st_mtime for file in sources):
        run(
            *command,
            "-DTENON_ALLOW_UNOPTIMIZED",
            f"-I{ROOT / 'include'}",
            "-idirafter",
            "/usr/include",
            sources[0],
            "-o",
            program,
        )
    return program


@dataclass(frozen=True)
class Kernel:
    """What a compiler is given."""

    file: Path
    options: str
    subgroup_size: str
    constants: tuple[str, ...]


@dataclass
class Compiled:
    registers: str
    spills: int  # in whatever the compiler counts: any use of memory for a thread's own values
    assembly: str


class Mesa:
    def __init__(self, folder: Path, architecture: str, driver: str, shim: str, settings: dict[str, str]) -> None:
        packages = ["mesa-vulkan-drivers", "mesa-drm-shim", "libvulkan1"]
        native, root = folder / "trixie-amd64", folder / f"trixie-{architecture}"
        unpack(native, "trixie", "amd64", [*packages, "qemu-user"], with_dependencies=True)
        unpack(root, "trixie", architecture, packages, with_dependencies=True)
        prefix = "aarch64-linux-gnu-" if architecture == "arm64" else ""
        libraries = next((root / "usr/lib").glob("*-linux-gnu"))
        preloaded = [libraries / f"lib{shim}_noop_drm_shim.so"]
        if shim == "v3d":
            preloaded.insert(0, build(folder / "newer-v3d.so", "newer_v3d.c", f"{prefix}gcc", "-shared", "-fPIC"))
        self.command = [
            *([native / "usr/bin/qemu-aarch64"] if prefix else []),
            next(libraries.glob("ld-linux-*.so.?")),
            *("--library-path", libraries, "--preload", ":".join(map(str, preloaded))),
            build(folder / f"ask-driver-{architecture}", "ask_driver.cpp", f"{prefix}g++", "-std=c++17"),
        ]
        manifest = next((root / "usr/share/vulkan/icd.d").glob(f"{driver}_icd*.json"))
        self.driver = driver
        self.environment = settings | {
            "VK_DRIVER_FILES": str(manifest),
            "VK_LOADER_LAYERS_DISABLE": "~all~",
            "MESA_SHADER_CACHE_DISABLE": "true",
        }

    def traits(self) -> str:
        return run(*self.command, environment=self.environment).stdout  # type: ignore[arg-type]

    def __call__(self, kernel: Kernel) -> Compiled:
        done = run(*self.command, kernel.file, kernel.subgroup_size, *kernel.constants, environment=self.environment)  # type: ignore[arg-type]
        if done.stdout == "refused\n":
            return Compiled("refused", 1, "")
        head, _, assembly = done.stdout.partition("\n\n")
        statistics = {name: int(value) for name, _, value in (line.rpartition("=") for line in head.splitlines())}
        if self.driver == "radeon":
            return Compiled(
                str(statistics["VGPRs"]), statistics["Spilled VGPRs"] + statistics["Scratch size"], assembly
            )
        if self.driver == "nouveau":
            return Compiled(str(statistics["Number of GPRs"]), statistics["SLM Size"], assembly)
        if self.driver == "freedreno":
            return Compiled(str(4 * statistics["Registers used"]), statistics["STP Count"], assembly)
        # The other two count in a line of their own, of which the last is for this kernel.
        line = re.findall(r"SHADER-DB.*", done.stderr)[-1]
        spills = number_in(line, r"(\d+):\d+ spills")
        if self.driver == "broadcom":
            return Compiled(str(number_in(line, r"(\d+) max-temps")), spills + statistics["Spill Size"], "")
        return Compiled("32" if number_in(line, r"(\d+) threads") == 2 else "64", spills, "")


def number_in(text: str, pattern: str) -> int:
    found = re.search(pattern, text)
    if not found:
        sys.exit(f"expected /{pattern}/ in: {text[:500]}")
    return int(found[1])


def nvidia_opencl(folder: Path) -> Callable[[Kernel], Compiled]:
    """For an H100."""
    root, tools = folder / "bookworm-nvidia", folder / "nvidia/cu13/bin"
    unpack(root, "bookworm", "amd64", ["libnvidia-tesla-470-compiler"], with_dependencies=False)
    if not tools.exists():
        run(sys.executable, "-m", "pip", "install", "--no-deps", "--target", folder, *NVIDIA_PACKAGES)
    front_end = build(folder / "nvidia-front-end", "nvidia_front_end.c", "gcc")
    library = next(root.rglob("libnvidia-compiler.so.470*"))

    def compile_kernel(kernel: Kernel) -> Compiled:
        ptx, binary = kernel.file.with_suffix(".ptx"), kernel.file.with_suffix(".cubin")
        ptx.write_text(run(front_end, library, kernel.file, kernel.options).stdout)
        limit = [f"--maxrregcount={count}" for count in re.findall(r"maxrregcount=(\d+)", kernel.options)]
        log = run(tools / "ptxas", "-v", "-arch", "sm_90", *limit, ptx, "-o", binary).stderr
        assembly = run(tools / "nvdisasm", "-c", binary).stdout
        return Compiled(str(number_in(log, r"Used (\d+) reg")), number_in(log, r"(\d+) bytes stack"), assembly)

    return compile_kernel


def intel_opencl(folder: Path) -> Callable[[Kernel], Compiled]:
    """For Tiger Lake's Iris Xe."""
    root = folder / "bookworm-intel"
    packages = ["intel-opencl-icd", "libigc1", "libigdfcl1", "libigdgmm12", "libopencl-clang14", "libllvmspirvlib14"]
    unpack(root, "bookworm", "amd64", packages, with_dependencies=False)

    def compile_kernel(kernel: Kernel) -> Compiled:
        out = kernel.file.with_suffix(".dump")
        out.mkdir(exist_ok=True)
        environment = {
            "LD_LIBRARY_PATH": str(root / "usr/lib/x86_64-linux-gnu"),
            "IGC_ShaderDumpEnable": "1",
            "IGC_DumpToCustomDir": str(out),
        }
        command = [
            "compile",
            "-file",
            str(kernel.file),
            "-device",
            "tgllp",
            "-out_dir",
            str(out),
            "-options",
            kernel.options,
        ]
        run(root / "usr/bin/ocloc", *command, environment=environment)
        # It tries widths until one does not spill, and keeps the last.
        chosen = max(out.glob("*simd*.asm"), key=lambda file: file.stat().st_mtime)
        assembly = chosen.read_text()
        spills = sum(map(int, re.findall(r"(?:spill|private memory) size (\d+)", assembly)))
        return Compiled(f"SIMD{number_in(chosen.name, r'simd([0-9]+)')}", spills, assembly)

    return compile_kernel
