import requests

from uavsim.client import SimClient


def test_the_token_wins_over_a_netrc_entry(tmp_path, monkeypatch):
    (tmp_path / "netrc").write_text("default login me password mine\n")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    with SimClient("http://robot.example:8000", token="secret") as client:
        prepared = client._session.prepare_request(requests.Request("GET", client.base_url))
    assert prepared.headers["Authorization"] == "Bearer secret"
