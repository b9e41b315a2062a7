"""Where work runs."""

from . import _native
from ._errors import raising_errors
from ._records import Device


class Context:
    """A device and its threads, which any number of networks and Python threads may share.

    `device` is cpu, gpu, opencl, vulkan, auto or reference. One that is not there is an Error, and is never quietly
    replaced. 0 `threads` means the fast cores that this process may use. `precision` is fp32, fp16, bf16 or any16, and
    `isa` caps the instruction set. With `allow_cpu_fallback`, a layer that a GPU lacks runs on the CPU.

    The attributes say what was opened.
    """

    @raising_errors
    def __init__(
        self,
        device: str = "cpu",
        threads: int = 0,
        *,
        precision: str = "fp32",
        isa: str = "",
        allow_cpu_fallback: bool = False,
    ) -> None:
        self._native = _native.Context(device, threads, precision, isa, allow_cpu_fallback)
        self.device, self.threads, self.precision, self.isa, self.gpu_name = self._native.fields()

    def __repr__(self) -> str:
        hardware = self.gpu_name or f"{self.isa}, {self.threads} threads"
        return f"<tenon.Context {self.device} ({hardware}) in {self.precision}>"

    def measure_limits(self) -> tuple[float, float]:
        """The device's best GFLOP/s in float32, and its GB/s from memory. It takes about a tenth of a second."""
        return self._native.limits()


def native_of(context: Context | None) -> _native.Context:
    return _native.default_context() if context is None else context._native


def list_devices() -> list[Device]:
    """What can run here, and why the rest cannot."""
    return [Device(*fields) for fields in _native.list_devices()]
