"""A real PostgreSQL server. It listens on a Unix socket alone, and asks for a password."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

PASSWORD = "pg-secret-5531"


@contextmanager
def postgres():
    """Yields its URL."""
    pytest.importorskip("psycopg", reason="needs the postgres extra")
    found = max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None) or shutil.which("initdb")
    if not found:
        pytest.skip("PostgreSQL is neither on PATH nor in /usr/lib/postgresql")
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory(prefix="pg-") as folder:

        def call(program, *arguments):
            command = [Path(found).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)
        # Most servers sort by a locale's rules, as SQLite does not.
        locale = ("--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en")
        call("initdb", "--username=teachback", "--pwfile=password", "--auth=scram-sha-256", "--no-sync", *locale)
        call("pg_ctl", "start", "--log=log", "-o", f"-c listen_addresses='' -c fsync=off -k {folder}")
        try:
            yield f"postgresql://teachback:{PASSWORD}@/postgres?host={folder}"
        finally:
            call("pg_ctl", "stop", "--mode=immediate")
