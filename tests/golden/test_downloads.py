"""The downloads from upstream, against a local server."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from http.server import BaseHTTPRequestHandler, SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from blocks.support.errors import TeachbackError
from golden.builtin import bfcl
from golden.builtin.bfcl.benchmark import CATEGORIES
from golden.builtin.orders import supchain
from golden.quiz import gsm8k
from tests.builder.duels.test_duels import teachback
from tests.support.supchain import write_supchain


class Files(SimpleHTTPRequestHandler):
    def copyfile(self, source, outputfile):
        """Under `broken/`, the connection drops half-way."""
        content = source.read()
        outputfile.write(content[: len(content) // 2] if "broken" in self.path else content)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(handler):
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@pytest.fixture
def upstream(tmp_path):
    with serving(partial(Files, directory=tmp_path)) as url:
        yield url


def test_gsm8k_is_installed_only_whole_and_unchanged(tmp_path, upstream, shared_data):
    published, installed = (shared_data("gsm8k") / gsm8k.FILE).read_text(), tmp_path / "installed"
    for folder, text in {"data": published, "broken": published, "edited": published.replace("## 18", "## 19")}.items():
        (tmp_path / folder).mkdir()
        (tmp_path / folder / gsm8k.FILE).write_text(text)
    gsm8k.install(installed, upstream=f"{upstream}/data")
    for folder, said in {"broken": "Cannot download", "edited": "SHA-256 differs", "gone": "404"}.items():
        with pytest.raises(TeachbackError, match=said):
            gsm8k.install(installed, upstream=f"{upstream}/{folder}")
    assert (installed / gsm8k.FILE).read_text() == published


def test_supchain_bench_refuses_a_broken_download_and_a_page_in_place_of_a_table(tmp_path, upstream):
    write_supchain(tmp_path / "broken")
    (write_supchain(tmp_path / "portal") / "ErrorLogs.csv").write_text("<html>Sign in to the network</html>")
    for folder, said in {"broken": "Cannot download", "portal": "ErrorLogs.csv"}.items():
        with pytest.raises(TeachbackError, match=said):
            supchain.install(tmp_path / "installed", upstream=f"{upstream}/{folder}")
    assert not (tmp_path / "installed").exists()


def test_a_zip_stands_in_for_the_download(tmp_path):
    data = write_supchain(tmp_path / "repository" / "main" / "data")
    zipped = tmp_path / shutil.make_archive(tmp_path / "whole", "zip", tmp_path / "repository")
    supchain.install(tmp_path / "installed", zipped)
    assert supchain.load(tmp_path / "installed").version == supchain.load(data).version
    (data / "ErrorLogs.csv").unlink()
    with pytest.raises(TeachbackError, match="part.zip lacks ErrorLogs.csv."):
        supchain.install(tmp_path / "installed", tmp_path / shutil.make_archive(tmp_path / "part", "zip", data))


def test_the_command_downloads_and_verifies_and_after_a_failure_says_how_to_do_without(tmp_path, upstream, monkeypatch):
    write_supchain(tmp_path / "data")
    install = supchain.install
    monkeypatch.setattr(supchain, "install", partial(install, upstream=f"{upstream}/gone"))
    failed = teachback("golden", "add", supchain.NAME, "--json", code=1)
    assert not failed["installed"] and "404" in failed["error"] and "Pass --from" in failed["error"]
    monkeypatch.setattr(supchain, "install", partial(install, upstream=f"{upstream}/data"))
    assert teachback("golden", "add", supchain.NAME, "--json")["verified"] == 4


def write_wheel(path):
    """A wheel that is laid out as BFCL's is, with one problem in each category."""
    tool = {"name": "add", "parameters": {"properties": {"a": {"type": "integer"}}, "required": ["a"]}}
    path.parent.mkdir(parents=True)
    with zipfile.ZipFile(path, "w") as wheel:
        info = f"bfcl_eval-{bfcl.RELEASE}.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: bfcl-eval\nVersion: {bfcl.RELEASE}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\n")
        for number, name in enumerate(CATEGORIES):
            problem = {"id": name, "question": [[{"content": f"Add {number}."}]], "function": [tool]}
            wheel.writestr(f"bfcl_eval/data/BFCL_v4_{name}.json", json.dumps(problem))
            key = {"ground_truth": [{"add": {"a": [number]}}]}
            wheel.writestr(f"bfcl_eval/data/possible_answer/BFCL_v4_{name}.json", json.dumps(key))
    return hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.slow
def test_bfcl_comes_from_a_package_index_through_the_real_pip(tmp_path, upstream, monkeypatch):
    served = write_wheel(tmp_path / "simple" / "bfcl-eval" / bfcl.WHEEL)
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    settings = {"CONFIG_FILE": os.devnull, "NO_CACHE_DIR": "1", "DISABLE_PIP_VERSION_CHECK": "1"}
    for name, value in (settings | {"INDEX_URL": f"{upstream}/simple"}).items():
        monkeypatch.setenv(f"PIP_{name}", value)
    assert "SHA-256 differs" in teachback("golden", "add", "bfcl", "--json", code=1)["error"]
    monkeypatch.setattr(bfcl, "SHA256", served)
    assert teachback("golden", "add", "bfcl", "--json")["verified"] == len(CATEGORIES)
    monkeypatch.setenv("PIP_INDEX_URL", f"{upstream}/gone")
    assert "could not download" in teachback("golden", "add", "bfcl", "--json", code=1)["error"]
    assert len(bfcl.load(tmp_path / "home" / "golden" / "bfcl").items) == len(CATEGORIES)


class Hub(BaseHTTPRequestHandler):
    """The routes of the Hugging Face Hub's API that `datasets` uses, for one data set of two splits."""

    COMMIT = "c" * 40
    FILES = {
        "train.csv": b"question,answer\nTwice 1?,2\n",
        "test.csv": b"question,answer\nTwice 4?,8\nTwice 5?,10\nTwice 6?,12\n",
    }

    def do_GET(self):
        path, asked = (
            urlsplit(self.path).path,
            parse_qs(self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()),
        )
        entries = [{"type": "file", "path": name, "size": len(body), "oid": name} for name, body in self.FILES.items()]
        name = path.rpartition("/")[2]
        if "/team/sums" not in path:
            return self.reply(404, b"", "RepoNotFound")
        if "/resolve/" in path:
            return self.reply(200, self.FILES[name]) if name in self.FILES else self.reply(404, b"", "EntryNotFound")
        if "/tree/" in path:
            found = name == self.COMMIT
            return self.reply(200, json.dumps(entries).encode()) if found else self.reply(404, b"", "EntryNotFound")
        if "/paths-info/" in path:
            return self.reply(200, json.dumps([one for one in entries if one["path"] in asked["paths"]]).encode())
        return self.reply(200, json.dumps({"id": "team/sums", "sha": self.COMMIT}).encode())

    do_HEAD = do_POST = do_GET

    def reply(self, status, body, error=""):
        self.send_response(status)
        headers = {"X-Repo-Commit": self.COMMIT, "ETag": hashlib.sha256(body).hexdigest(), "X-Error-Code": error}
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body * (self.command != "HEAD"))

    def log_message(self, *arguments):
        pass


@pytest.mark.slow
def test_a_data_set_comes_from_the_hub_through_the_real_client(tmp_path):
    """It needs a process of its own, since the client reads its address when it is imported."""
    only_the_hub = "import datasets, main; datasets.config.USE_PARQUET_EXPORT = False; main.main()"
    with serving(Hub) as url:
        settings = {"HF_ENDPOINT": url, "HF_HOME": str(tmp_path / "hf"), "HF_HUB_OFFLINE": "0"}
        settings |= {"HF_UPDATE_DOWNLOAD_COUNTS": "0", "HF_HUB_DISABLE_TELEMETRY": "1"}

        def add(dataset):
            command = [sys.executable, "-c", only_the_hub, "golden", "add", "sums", "--dataset", dataset, "--json"]
            done = subprocess.run(
                command, env=os.environ | settings, cwd=Path(__file__).parents[2], capture_output=True
            )
            return json.loads(done.stdout)

        added = add("team/sums")
        assert (added.get("verified"), added.get("error")) == (3, None)
        assert added["inferred"][0] == "The split “test” is read, and not “train”."
        assert "Cannot load the data set team/other" in add("team/other")["error"]
