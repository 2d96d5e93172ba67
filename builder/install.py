"""The first step of `make install`: say where the pinned PyTorch cannot be had, and take its CPU build where that fits.

It is a script for a bare Python of any version, so it imports nothing of Teachback's.
"""

from __future__ import annotations

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

PYTHONS = (
    (3, 11),
    (3, 14),
)  # the oldest that Teachback runs on, and the newest that the pinned PyTorch has a wheel for
OLDEST_MACOS = 14
CPU_INDEX = "https://download.pytorch.org/whl/cpu"


def pinned_torch() -> str:
    constraints = (Path(__file__).parents[1] / "constraints.txt").read_text(encoding="utf-8")
    return str(re.findall(r"^torch==\S+", constraints, re.MULTILINE)[0])


def obstacle(python: tuple[int, int], machine: str, macos: str) -> str | None:
    """Why the install would fail here, if it would. `macos` is its version, and empty on other systems."""
    torch, (oldest, newest) = pinned_torch(), ("{}.{}".format(*version) for version in PYTHONS)
    if macos and machine != "arm64":
        return (
            f"{torch} has no wheel for Intel Macs. Use Linux, in a container if need be. On Apple silicon, use a "
            "Python that is built for arm64."
        )
    if macos and int(macos.split(".")[0]) < OLDEST_MACOS:
        return f"{torch} needs macOS {OLDEST_MACOS} or later, and this is {macos}."
    if not PYTHONS[0] <= python <= PYTHONS[1]:
        reason = "Teachback does not run on" if python < PYTHONS[0] else f"{torch} has no wheel for"
        return (
            f"{reason} Python {python[0]}.{python[1]}. Use one from {oldest} to {newest}, for example: "
            f"make install PYTHON=python{newest}"
        )
    return None


def wants_cpu_build() -> bool:
    """Only on Linux does the usual wheel bring CUDA. TORCH=cuda or TORCH=cpu overrides the search for a card."""
    has_card = bool(shutil.which("nvidia-smi")) or Path("/dev/nvidiactl").exists()
    return platform.system() == "Linux" and (os.environ.get("TORCH") or ("cuda" if has_card else "cpu")) == "cpu"


def install_cpu_build(pip: str) -> None:
    """Try pip's own sources, then PyTorch's index. Its dependencies come later, with Teachback's."""
    install = [pip, "install", "--quiet", "--no-compile", "--no-deps", f"{pinned_torch()}+cpu"]
    for source in ([], ["--index-url", CPU_INDEX, "--retries", "1"]):
        if subprocess.run(install + source, capture_output=True).returncode == 0:
            return
    print(
        f"There is no NVIDIA card here, but PyTorch's CPU build could not be had from {CPU_INDEX}. Installing the "
        "usual build, which works too, and brings several gigabytes of CUDA.",
        file=sys.stderr,
    )


def main(folder: str) -> None:
    """Make a virtual environment in `folder`."""
    if reason := obstacle(sys.version_info[:2], platform.machine(), platform.mac_ver()[0]):
        sys.exit(reason)
    if status := subprocess.run([sys.executable, "-m", "venv", folder]).returncode:
        sys.exit(status)
    if wants_cpu_build():
        install_cpu_build(str(Path(folder, "bin", "pip")))


if __name__ == "__main__":
    main(sys.argv[1])
