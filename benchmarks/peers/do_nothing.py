"""Our HTTP stack with no simulator behind it: it reads the body and returns a file's bytes."""

import socket
import sys
from pathlib import Path

import uvicorn
from fastapi import FastAPI, Request, Response


def serve(reply: bytes) -> None:
    app = FastAPI(openapi_url=None)

    @app.post("/reset")
    @app.post("/step")
    async def answer(request: Request) -> Response:
        await request.body()
        return Response(reply, media_type="application/json")

    listener = socket.create_server(("127.0.0.1", 0))
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    print(f"Listening at http://127.0.0.1:{listener.getsockname()[1]}/", flush=True)
    config = uvicorn.Config(
        app,
        lifespan="off",
        log_level="error",
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=600,
    )
    uvicorn.Server(config).run([listener])


if __name__ == "__main__":
    serve(Path(sys.argv[1]).read_bytes())
