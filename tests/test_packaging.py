"""Teachback as it is installed: from a wheel or a git URL, with no checkout in sight."""

import ast
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import tomllib
import urllib.request
import venv
from pathlib import Path

import pytest

from blocks.kinds import DEFAULT_STUDENT
from blocks.spec import render
from blocks.templates import TEMPLATES, template

ROOT = Path(__file__).parents[1]
PACKAGES = ("blocks", "students", "golden", "builder")
# These run under another framework, with its packages.
ELSEWHERE = ("students/export/targets/*", "students/backends/vllm/process.py", "students/environments/outside/worker/*")
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def files_in(root):
    found = [
        root / "main.py",
        root / "teachback.py",
        *(path for package in PACKAGES for path in (root / package).rglob("*")),
    ]
    return {path.relative_to(root) for path in found if path.is_file() and "__pycache__" not in path.parts}


def names(requirements):
    found = {re.match(r"[\w.-]+", line)[0].lower().replace("_", "-") for line in requirements}
    return {"pyyaml" if name == "yaml" else name for name in found}


def imports(path):
    for node in ast.walk(ast.parse((ROOT / path).read_text())):
        if isinstance(node, ast.Import | ast.ImportFrom):
            modules = [alias.name for alias in node.names] if isinstance(node, ast.Import) else [node.module]
            yield from (module.split(".")[0] for module in modules)


def test_the_source_imports_what_is_declared_and_nothing_else():
    sources = [path for path in files_in(ROOT) if path.suffix == ".py" and not any(map(path.match, ELSEWHERE))]
    used = names({module for path in sources for module in imports(path)} - sys.stdlib_module_names - set(PACKAGES))
    extras = names(
        line for extra, lines in PROJECT["optional-dependencies"].items() if extra != "dev" for line in lines
    )
    assert used - names(PROJECT["dependencies"]) - extras == set()
    assert names(PROJECT["dependencies"]) - used == set()


class Installation:
    """A fresh environment that has Teachback from `source`, and borrows every other package from this one."""

    def __init__(self, folder, source):
        venv.create(folder / "venv", symlinks=True)
        self.folder, self.bin = folder, folder / "venv" / "bin"
        pip("--python", self.bin / "python", "install", "--no-deps", source)
        [self.packages] = (folder / "venv").glob("lib/*/site-packages")
        # A path in a .pth file is not searched for more of them, so the editable install stays unseen.
        (self.packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        (self.bin / "monty").symlink_to(Path(sysconfig.get_path("scripts"), "monty"))  # the sandbox's own program
        self.env = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "PYTEST", "TEACHBACK"))}
        self.env |= {"TEACHBACK_HOME": str(folder / "home"), "HF_HUB_OFFLINE": "1"}

    def start(self, program, *arguments, **options):
        command = [self.bin / program, *arguments]
        return subprocess.Popen(command, cwd=self.folder, env=self.env, stdout=subprocess.PIPE, text=True, **options)

    def run(self, program, *arguments):
        with self.start(program, *arguments) as process:
            return process.stdout.read()


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments], check=True)


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy, so that building leaves nothing in the real one and takes nothing stale from it."""
    copy = tmp_path_factory.mktemp("checkout")
    for path in (*files_in(ROOT), "pyproject.toml", "README.md", ".gitignore"):
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, copy / path)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run([*git, *command], cwd=copy, check=True)
    return copy


@pytest.fixture(scope="module")
def from_wheel(checkout, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    pip("wheel", "--no-deps", "--wheel-dir", folder, checkout)
    return Installation(folder, next(folder.glob("teachback-*.whl")))


@pytest.fixture(scope="module")
def from_git(checkout, tmp_path_factory):
    return Installation(tmp_path_factory.mktemp("git"), f"git+{checkout.as_uri()}")


@pytest.fixture(params=["from_wheel", pytest.param("from_git", marks=pytest.mark.slow)])
def installed(request):
    return request.getfixturevalue(request.param)


@pytest.mark.release
def test_every_file_is_installed_and_is_the_one_that_runs(installed, checkout):
    assert files_in(installed.packages) == files_in(checkout)
    places = installed.run(
        "python", "-c", f"for name in {('main', 'teachback', *PACKAGES)}: print(__import__(name).__file__)"
    )
    assert [Path(place).is_relative_to(installed.packages) for place in places.splitlines()] == [True] * 6
    assert installed.run("teachback", "spec", TEMPLATES[0]) == render(template(TEMPLATES[0]))


@pytest.mark.release
def test_the_app_migrates_a_new_database_and_serves_its_pages_scripts_and_styles(installed, checkout):
    def get(address, body=None):
        with opener.open(f"http://127.0.0.1:{port}{address}", body, timeout=300) as response:
            return response.read().decode()

    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with installed.start("teachback", "serve", "--no-browser", "--port", str(port)) as server:
        try:
            assert f":{port}/" in server.stdout.readline()
            editor = "/projects/" + json.loads(get("/api/projects", b"{}"))["id"]
            pages = ["/", editor, "/runs", "/runs/new?demo=1", "/duels", "/duels/new?example=1", "/models"]
            pages.append("/calibration")
            markup = "".join(map(get, pages))
            assert "This page cannot be shown" not in markup
            assert all(template(name).name in markup for name in TEMPLATES)
            linked = set(re.findall(r'"(/(?:static|results)/[^"\\]+|/_nicegui/[^"\\]+block_editor\.js)', markup))
            assert {"/static/app.css", "/results/results.css"} < linked
            assert all(map(get, linked))
            for path in (web := checkout / "builder" / "web").glob("static/**/*.*"):
                assert get(f"/{path.relative_to(web)}") == path.read_text()
        finally:
            server.kill()


@pytest.mark.slow
def test_the_demo_runs_to_its_report(from_wheel, tiny_llama):
    # The tiny student stands in a folder that has the default student's name.
    shutil.copytree(tiny_llama, from_wheel.folder / DEFAULT_STUDENT)
    result = json.loads(from_wheel.run("teachback", "demo", "--json"))
    scored = {row["student"] for row in result["leaderboard"] if row["score"] is not None}
    students = {f"{author} (seed {seed})" for author in ("recorded", "narrowed copy") for seed in range(3)}
    assert scored == {"baseline", *students}, result.get("error")
    assert "narrowed copy" in from_wheel.run("teachback", "runs", "export", result["run"], "--format", "html")


@pytest.mark.slow
def test_a_missing_extra_is_named_with_a_command_that_needs_no_checkout(from_wheel):
    hidden = "import sys, main; sys.modules['reasoning_gym'] = None; main.main()"
    error = json.loads(from_wheel.run("python", "-c", hidden, "golden", "add", "reasoning-gym", "--json"))["error"]
    assert f"Run: {from_wheel.bin / 'python'} -m pip install 'reasoning-gym<" in error
