"""The process that films a recording as it grows. `VideoProcess` starts it."""

import contextlib
import json
import os
import pickle
import sys
import threading
import time
from pathlib import Path
from typing import TYPE_CHECKING

from uavsim.errors import InputError, describe
from uavsim.recording.bag_reader import BagReader
from uavsim.recording.folders import DATA_FILE, VIDEO_FILE
from uavsim.twin.messages import InitConfig
from uavsim.twin.scenes import TwinScene
from uavsim.twin_service.recordings import Moments
from uavsim.twin_service.video.process import FINISH, UNFINISHED_FILE, VideoProgress

if TYPE_CHECKING:
    from uavsim.twin_service.video.film import Film

_POLL_S = 0.04
_REPORT_S = 1.0


class _Reporter:
    def __init__(self) -> None:
        self._pipe = os.dup(1)
        os.dup2(2, 1)  # a scene's own code may print
        self._last = time.monotonic(), 0, 0.0, 0, 0.0
        self.progress = VideoProgress()

    def note(self, film: "Film", is_final: bool = False) -> None:
        writer = film.writer
        now = (
            time.monotonic(),
            film.frame_count,
            film.rendering_s,
            writer.encoded_frames,
            writer.encoding_s,
        )
        if now[0] - self._last[0] < _REPORT_S and not is_final:
            return
        span_s, drawn, drawing_s, encoded, encoding_s = (
            new - old for new, old in zip(now, self._last, strict=True)
        )
        self._last = now
        self.progress = VideoProgress(
            writer.encoded_frames,
            drawn / span_s,
            1000 * drawing_s / drawn if drawn else self.progress.render_ms,
            1000 * encoding_s / encoded if encoded else self.progress.encode_ms,
        )
        self.send(writer.error)

    def send(self, error: str | None) -> None:
        with contextlib.suppress(BrokenPipeError):
            os.write(self._pipe, json.dumps(self.progress._replace(error=error)).encode() + b"\n")


def _watch_parent(is_complete: threading.Event) -> None:
    """The data is complete when the parent says so, and also when the parent is gone."""
    sys.stdin.buffer.read(len(FINISH))
    is_complete.set()


def _film(
    folder: Path,
    init: InitConfig,
    scene: TwinScene,
    is_complete: threading.Event,
    reporter: _Reporter,
) -> None:
    from uavsim.twin_service.video.film import Film

    film = Film(folder / VIDEO_FILE, init, scene)
    with contextlib.closing(film):
        film.warm_up()
        moments = Moments(BagReader(folder / DATA_FILE))
        is_last = False
        while not (is_last or film.writer.error):
            is_last = is_complete.wait(_POLL_S)
            for moment in moments.unread():
                film.add(moment)
                reporter.note(film)
                if film.writer.error:
                    break
                if not (folder / UNFINISHED_FILE).exists():  # nobody is left to see it
                    raise InputError(f"{folder} was moved or deleted")
    reporter.note(film, is_final=True)
    if not film.writer.error:
        (folder / UNFINISHED_FILE).unlink(missing_ok=True)


def main() -> None:
    reporter, is_complete = _Reporter(), threading.Event()
    try:
        folder, init, scene = pickle.load(sys.stdin.buffer)
        threading.Thread(target=_watch_parent, args=[is_complete], daemon=True).start()
        _film(folder, init, scene, is_complete, reporter)
    except Exception as error:
        reporter.send(f"the video has stopped: {describe(error)}")
    os._exit(0)  # an orderly exit would wait for the thread that reads the input


if __name__ == "__main__":
    main()
