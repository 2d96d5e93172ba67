import platform
import shutil
import sys

import pytest

from builder import install


@pytest.mark.parametrize(
    ("python", "machine", "macos", "reason"),
    [
        ((3, 15), "x86_64", "", "torch==2.13.0 has no wheel for Python 3.15. Use one from 3.11 to 3.14"),
        ((3, 9), "arm64", "15.1", "Teachback does not run on Python 3.9"),
        ((3, 12), "x86_64", "15.1", "no wheel for Intel Macs"),
        ((3, 12), "arm64", "13.6.1", "needs macOS 14 or later"),
    ],
)
def test_set_up_says_why_it_would_fail_before_it_makes_anything(monkeypatch, tmp_path, python, machine, macos, reason):
    monkeypatch.setattr(platform, "machine", lambda: machine)
    monkeypatch.setattr(platform, "mac_ver", lambda: (macos,))
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=reason):
        patch.setattr(sys, "version_info", python)
        install.main(str(tmp_path / "venv"))
    assert not (tmp_path / "venv").exists()


def test_supported_machines_meet_no_obstacle():
    assert install.obstacle((3, 11), "aarch64", "") is install.obstacle((3, 14), "arm64", "26.0") is None


@pytest.mark.parametrize(
    ("system", "card", "chosen", "cpu"),
    [
        ("Linux", False, "", True),
        ("Linux", True, "", False),
        ("Linux", False, "cuda", False),
        ("Linux", True, "cpu", True),
        ("Darwin", False, "", False),
    ],
)
def test_the_cpu_build_is_for_linux_with_no_card(monkeypatch, system, card, chosen, cpu):
    monkeypatch.setattr(platform, "system", lambda: system)
    monkeypatch.setattr(shutil, "which", lambda name: name if card else None)
    monkeypatch.setattr(install.Path, "exists", lambda path: False)
    monkeypatch.setenv("TORCH", chosen)
    assert install.wants_cpu_build() == cpu


@pytest.mark.parametrize(("found", "tries"), [("*", 1), ("*--index-url*", 2), ("nowhere", 2)])
def test_the_cpu_build_is_sought_in_pips_sources_and_then_in_pytorchs(tmp_path, capsys, found, tries):
    (pip := tmp_path / "pip").write_text(
        f'#!/bin/sh\necho "$*" >> "$0.log"\ncase "$*" in {found}) exit;; esac\nexit 1\n'
    )
    pip.chmod(0o755)
    install.install_cpu_build(str(pip))
    asked = (tmp_path / "pip.log").read_text().splitlines()
    assert [("torch==2.13.0+cpu" in line, install.CPU_INDEX in line) for line in asked] == [
        (True, False),
        (True, True),
    ][:tries]
    assert ("gigabytes of CUDA" in capsys.readouterr().err) == (found == "nowhere")
