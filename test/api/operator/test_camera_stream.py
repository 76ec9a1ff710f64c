import http.client
import itertools
import socket

from support.operating import OperatorClient, in_one_process


def frames(operator_url, client_id, buffer_bytes):
    viewer = http.client.HTTPConnection("localhost")
    viewer.sock = socket.socket()
    viewer.sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, buffer_bytes)
    viewer.sock.settimeout(60)
    viewer.sock.connect(("127.0.0.1", int(operator_url.rsplit(":", 1)[1])))
    viewer.request("GET", f"/api/camera/mjpeg?clientId={client_id}")
    try:
        with viewer.getresponse() as stream:
            while True:
                _, _, length, _ = (stream.readline() for _ in range(4))
                yield stream.read(int(length.split()[1]) + 2)
    finally:
        viewer.close()


@in_one_process
def test_the_server_keeps_no_backlog_for_a_viewer_that_stalls(operator_url):
    with OperatorClient(operator_url, "viewer") as user:
        user.post("connection/connect")
        user.post("scenarios/load", filePath="corridor")
        user.post("unity/runtime-selection", cameraMode="driver")
        stalled, steady = (frames(operator_url, "viewer", size) for size in (2048, 2**20))
        old = next(stalled)
        assert set(itertools.islice(steady, 12)) == {old}  # the world is paused
        user.post("unity/runtime-selection", cameraMode="chase")
        assert len(list(itertools.takewhile(old.__eq__, stalled))) <= 3
        stalled.close()
        steady.close()
