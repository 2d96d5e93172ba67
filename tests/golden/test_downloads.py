"""The downloads from upstream, against a local server."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from blocks.support.errors import TeachbackError
from golden.builtin.orders import supchain
from golden.quiz import gsm8k
from tests.support.supchain import write_supchain


class Files(SimpleHTTPRequestHandler):
    def copyfile(self, source, outputfile):
        """Under `broken/`, the connection drops half-way."""
        content = source.read()
        outputfile.write(content[: len(content) // 2] if "broken" in self.path else content)

    def log_message(self, *arguments):
        pass


@pytest.fixture
def upstream(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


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
