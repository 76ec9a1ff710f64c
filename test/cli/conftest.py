import contextlib
import json
import socket
import sys

import pytest
from typer.testing import CliRunner

from support.plugins import own_log
from support.processes import serve
from uavsim.cli.main import app, main
from uavsim.errors import UavsimError


class Cli:
    """`rusim` in this process, with its output in a pipe."""

    def __call__(self, *arguments):
        return CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)

    def json(self, *arguments, exit_code=0):
        result = self(*arguments)
        assert result.exit_code == exit_code, result.output
        return json.loads(result.stdout)

    def table(self, *arguments):
        return self(*arguments, "--no-json").stdout

    def error(self, *arguments):
        with pytest.raises(UavsimError) as raised:
            self(*arguments)
        return str(raised.value)


@pytest.fixture
def cli():
    with own_log():
        yield Cli()


@pytest.fixture
def last_words(cli, monkeypatch):
    """The text that `rusim` exits with, which Python prints to stderr with exit code 1."""

    def of(*arguments):
        monkeypatch.setattr(sys, "argv", ["rusim", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        assert isinstance(ended.value.code, str)
        return ended.value.code

    return of


@pytest.fixture
def silent_port(monkeypatch):
    """Held by the test and refusing every call. It stands in for the usual runtime's."""
    with contextlib.closing(socket.socket()) as held:
        held.bind(("127.0.0.1", 0))
        monkeypatch.setenv("UAVSIM_API_PORT", str(port := held.getsockname()[1]))
        yield port


@pytest.fixture(scope="session")
def shared_server(tmp_path_factory):
    with serve(RUSIM_HOME=str(tmp_path_factory.mktemp("home"))) as process:
        process.url()
        yield process
