"""A real MariaDB, on a private socket."""

import getpass
import shutil
import subprocess
import time
from contextlib import contextmanager
from tempfile import TemporaryDirectory

import pytest

needs_mariadb = pytest.mark.skipif(not shutil.which("mariadbd"), reason="MariaDB is not installed")


@contextmanager
def started_mariadb():
    """Give a function that hands a script to the client, and returns the finished process."""
    with TemporaryDirectory() as home:
        socket = f"--socket={home}/socket"
        private = ("--skip-networking", "--skip-grant-tables", f"--user={getpass.getuser()}")
        command = ["mariadbd", "--no-defaults", f"--datadir={home}", socket, *private]

        def ask(sql):
            client = ["mariadb", "--no-defaults", socket, "--raw", "--skip-column-names"]
            return subprocess.run(client, input=sql, capture_output=True, text=True)

        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as server:
            try:
                while ask("SELECT 1").returncode and server.poll() is None:
                    time.sleep(0.2)
                yield ask
            finally:
                server.kill()
