"""Virtual environments with other frameworks, kept between test runs in `.frameworks_cache/`.

Each one sees the packages of the environment that runs the tests, PyTorch among them, and installs only what it lacks
or needs another version of. It cannot import Teachback.
"""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

from filelock import FileLock

from blocks.support.files import digest

CACHE = Path(__file__).parents[2] / ".frameworks_cache"
REQUIREMENTS = {
    "shared": ("hud==0.6.21", "inspect-ai==0.3.298", "openenv==0.10.0"),
    "inspect-evals": ("inspect-ai==0.3.298", "inspect-evals[agentdojo]==0.26.0"),
    "games": ("reasoning-gym==0.1.25", "textarena==0.7.4", "agentdojo==0.1.35"),
    "gymnasium": ("gymnasium==1.2.0",),
    "verifiers": ("verifiers==0.4.0",),  # it needs an older openai and a newer mcp than the others
}


def framework_python(framework):
    name = framework if framework in REQUIREMENTS else "shared"
    folder, packages = CACHE / name, sysconfig.get_path("purelib")
    python, stamp = folder / "bin" / "python", digest(repr((sys.version, packages, REQUIREMENTS[name])))
    CACHE.mkdir(exist_ok=True)
    with FileLock(CACHE / f"{name}.lock"):
        if not (folder / stamp).exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", folder], check=True)
            own = sysconfig.get_path("purelib", vars={"base": str(folder)})
            Path(own, "inherited.pth").write_text(packages)
            install = [python, "-m", "pip", "install", "--quiet", "--no-compile", "--no-warn-conflicts"]
            subprocess.run([*install, *REQUIREMENTS[name]], check=True, env=environment())
            (folder / stamp).touch()
    return python


def environment(**more):
    """Python may keep its compiled files, without which these frameworks take minutes to import."""
    dropped = ("PYTHONDONTWRITEBYTECODE", "PYTHONPATH", "PYTEST_CURRENT_TEST")
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])  # the inherited Monty's program
    return {name: value for name, value in os.environ.items() if name not in dropped} | {"PATH": path} | more
