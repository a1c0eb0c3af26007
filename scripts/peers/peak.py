"""The cores' measured peak, and the work that a Laya row asks of them."""

import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path

from safetensors import safe_open


def measure() -> dict[str, float]:
    """Return the operations a second of all cores at once, by number format. It needs x86, Linux and a C compiler."""
    if (platform.system(), platform.machine()) != ("Linux", "x86_64") or not shutil.which("cc"):
        return {}
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "peak"
        subprocess.run(["cc", "-O2", "-march=native", "-o", program, Path(__file__).with_name("peak.c")], check=True)
        copies = []
        for core in os.sched_getaffinity(0):
            copies.append(subprocess.Popen([program], stdout=subprocess.PIPE, text=True))
            os.sched_setaffinity(copies[-1].pid, {core})
        peaks: dict[str, float] = {}
        for copy in copies:
            for line in copy.communicate()[0].splitlines():
                name, rate = line.split()
                peaks[name] = peaks.get(name, 0) + float(rate)
    return peaks


def operations_per_token(checkpoint: Path) -> int:
    """Count a multiply and an add for each weight of the encoder's and the head's layers."""
    with safe_open(checkpoint / "model.safetensors", "np") as file:
        names = [name for name in file.keys() if name.startswith(("encoder.layers.", "head.layers."))]  # noqa: SIM118
        shapes = [file.get_slice(name).get_shape() for name in names]
    return int(2 * sum(shape[0] * shape[1] for shape in shapes if len(shape) == 2))
