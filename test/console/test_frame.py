"""What every page shares: navigation, who may use it, and a restart of the server."""

import subprocess
import sys

import httpx
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from support.console import Truth, assert_accessible, button, go, open_live
from support.processes import ROOT, serve, wait_for
from uavsim.console.pages import PAGES

SOCKET = "/_nicegui_ws/socket.io/?EIO=4&transport=websocket"
TOKEN = "sesame &+%1"


def socket_status(url, **headers):
    try:
        with connect(url.replace("http", "ws") + SOCKET, additional_headers=headers, proxy=None):
            return 101
    except InvalidStatus as refusal:
        return refusal.response.status_code


def test_a_server_starts_without_nicegui():
    code = "import sys, uavsim.api.server; sys.exit('nicegui' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=120).returncode == 0


def test_every_page_fits_a_phone_with_the_stop_in_view_and_opens_by_keyboard(open_page, server):
    page = open_page(
        server.operator_url(), viewport={"width": 400, "height": 700}, color_scheme="dark"
    )
    page.goto("/")
    expect(page.locator("body.body--dark")).to_be_visible()
    button(page, "Light or dark").press("Enter")
    expect(page.locator("body.body--light")).to_be_visible()
    for path, entry in reversed(PAGES.items()):
        page.get_by_role("navigation").get_by_role("link", name=entry.title).press("Enter")
        expect(page).to_have_title(f"{entry.title} · uavsim")
        expect(page).to_have_url(path)
        expect(page.locator(".page > *").first).to_be_attached()
        page.evaluate("scrollTo(0, 1e5)")
        expect(button(page, "Emergency stop")).to_be_in_viewport(ratio=1)
        assert page.evaluate("document.documentElement.scrollWidth") <= 400, path
        assert_accessible(page)
    page.go_back()
    expect(page).to_have_title("Scenarios · uavsim")
    assert not (ROOT / ".nicegui").exists()


def test_host_and_origin_rules_cover_pages_feeds_and_sockets(server):
    url = server.operator_url()
    assert "frame-ancestors 'none'" in httpx.get(url, timeout=60).headers["content-security-policy"]
    assert socket_status(url, Origin=url) == 101
    assert socket_status(url, Origin="http://elsewhere.test") == 403
    for path in ("/", "/console/state", SOCKET.replace("websocket", "polling")):
        for headers in ({"Host": "elsewhere.test"}, {"Origin": "http://elsewhere.test"}):
            assert httpx.get(url + path, headers=headers).status_code == 403


def drive_from_another_console(page, url):
    button(page, "Connect to a simulator or a robot").click()
    page.get_by_role("radio", name="Another simulator").click()
    page.get_by_label("Host").fill(url)
    page.get_by_label("Token").fill(TOKEN)
    button(page, "Connect").click()
    expect(page.locator(".link-state")).to_have_text("Simulator 127.0.0.1")
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator(".viewport")).to_have_count(0)
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {TOKEN}"}) as runtime:
        page.keyboard.down("a")
        wait_for(lambda: Truth(runtime).left_turn_radps() > 0.5, "a left turn")
        page.close()
        wait_for(lambda: abs(Truth(runtime).left_turn_radps()) < 0.05, "it to stop")


def test_a_token_is_asked_once_and_a_restart_is_told(open_page, server, runtime):
    with serve(UAVSIM_API_TOKEN=TOKEN) as first:
        url = first.operator_url()
        assert socket_status(url) == 401
        for path in ("/", "/models", "/console/state", "/console/static/pad.js"):
            assert httpx.get(url + path).status_code == 401
        page = open_page(url)
        page.goto("/")
        page.get_by_label("token").fill("wrong")
        button(page, "Sign in").click()
        expect(page.get_by_role("alert")).to_contain_text("not this server's token")
        page.get_by_label("token").fill(TOKEN)
        button(page, "Sign in").click()
        expect(page.get_by_text("The world is empty")).to_be_visible()
        (cookie,) = page.context.cookies()
        assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Strict")
        assert "sesame" not in cookie["value"]
        shown = f"{cookie['name']}={cookie['value']}"
        assert socket_status(url, Cookie=shown) == 101
        assert socket_status(url, Cookie=shown + "0") == 401
        assert socket_status(url, Cookie=shown, Origin="http://127.0.0.1:1") == 403
        page.goto("/scenarios?file=maze")
        page.get_by_label("maze.length_cells").fill("5")
    expect(page.get_by_text("The server is not answering")).to_be_visible()
    page.get_by_label("maze.left_turns").fill("1")
    page.locator(".cm-content").fill("include: maze # typed while it was down")
    with serve("--operator-port", url.rpartition(":")[2], UAVSIM_API_TOKEN=TOKEN) as second:
        second.url()
        expect(page.get_by_text("The server is back")).to_be_visible()
        page.keyboard.type(", and after")
        page.get_by_text("The server is back").click()
        expect(page.get_by_text("The server was restarted")).to_be_visible()
        expect(page.get_by_label("maze.length_cells")).to_have_value("5")
        expect(page.get_by_label("maze.left_turns")).to_have_value("1")
        expect(page.locator(".cm-content")).to_contain_text("while it was down, and after")
        go(page, "Live")
        button(page, "Try a maze").click()
        expect(page.get_by_role("img", name="Camera")).to_be_visible()
        page.close()
        Truth(runtime).reset("ego")
        drive_from_another_console(open_live(open_page(server.operator_url())), second.url())
        assert "Traceback" not in second.output
    expected = ("401", "ERR_CONNECTION_", "ERR_EMPTY_RESPONSE", "WebSocket")
    page.problems[:] = [p for p in page.problems if not any(word in p for word in expected)]
