"""`rusim twin stop`."""

from uavsim.cli.twin.options import Framing, Port, To


def stop(to: To = "127.0.0.1", port: Port = 9000, framing: Framing = "json") -> None:
    """End the twin's run or playback, whoever controls it, and complete its recording.

    Example: rusim twin stop
    """
    from uavsim.twin_service.controller.link import TwinConnection, parse_address, parse_framing
    from uavsim.twin_service.controller.sender import TwinSender, Watcher

    with TwinConnection(parse_address(to, port), framing=parse_framing(framing)) as link:
        sender = TwinSender(link, Watcher())
        before = sender.finish()
    stored = sender.status.recording
    if before.recording.is_recording and stored.frame_count:
        print(f"Stopped. Recording: {stored.record_id}, {stored.frame_count} frames")
    else:
        print("Stopped." if before.state != "stopped" else "The twin was not running.")
