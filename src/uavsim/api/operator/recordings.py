"""The routes that end the twin's drive, and that list and delete recordings."""

from fastapi import APIRouter, Response

from uavsim.api.json_io import reply
from uavsim.api.operator.common import not_found
from uavsim.errors import NotFoundError, UnavailableError
from uavsim.twin_service.watch import TwinWatch


def router(twin: TwinWatch | None) -> APIRouter:
    routes = APIRouter(prefix="/api", tags=["Twin and recordings"])

    @routes.post("/twin/stop")
    async def stop_twin() -> Response:
        """End the twin's run or playback, whoever controls it. It does not stop the real car."""
        if twin is None:
            raise UnavailableError("This server has no twin.")
        await twin.finish()
        return reply({"stopped": True})

    @routes.get("/recordings")
    def recordings() -> Response:
        """What `rusim twin list --json` prints."""
        from uavsim.twin_service.library import describe_all

        return reply(describe_all())

    @routes.delete("/recordings/{record_id}")
    def delete_recording(record_id: str) -> Response:
        """Delete a recording for good. One that is still being recorded is refused."""
        from uavsim.twin_service.library import delete

        try:
            delete(record_id)
        except NotFoundError as error:
            return not_found(str(error))
        return reply({"deleted": record_id})

    return routes
