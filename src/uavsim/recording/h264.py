"""Pictures in, the bytes of a fragmented MP4 file out."""

from fractions import Fraction

import av
import numpy as np
from av.video.frame import PictureType
from av.video.reformatter import Colorspace, VideoReformatter
from numpy.typing import NDArray

_KEY_FRAME_S = 0.5
# One thread and no look-ahead: the encoder holds no frame back, and leaves other cores alone.
_X264 = {"preset": "ultrafast", "tune": "zerolatency", "crf": "23", "threads": "1"}
# Untagged, players guess the colour matrix from the picture's size.
_BT709 = {"colorspace": "bt709", "color_primaries": "bt709", "color_trc": "bt709"}


class _Sink:
    """A file that cannot seek, so the muxer never goes back to patch what it wrote."""

    def __init__(self) -> None:
        self.chunks: list[bytes] = []

    def write(self, data: bytes) -> int:
        self.chunks.append(data)
        return len(data)


class Encoder:
    """`encode` returns whole fragments, or nothing: a file that ends after any of them plays."""

    def __init__(
        self, size_px: tuple[int, int], frame_rate_hz: float, ticks_per_s: int, fragment_s: float
    ) -> None:
        self._sink = _Sink()
        self._container = av.open(
            self._sink,
            "w",
            format="mp4",
            container_options={
                "movflags": "frag_keyframe+empty_moov+default_base_moof",
                "frag_duration": str(round(fragment_s * 1e6)),
                "flush_packets": "1",
            },
        )
        rate = Fraction(frame_rate_hz).limit_denominator(1001)
        self._stream = self._container.add_stream("h264", rate, options=_X264 | _BT709)
        self._size_px = size_px
        self._stream.width, self._stream.height = (side + side % 2 for side in size_px)
        self._stream.pix_fmt = "yuv420p"
        self._time_base = Fraction(1, ticks_per_s)
        self._stream.time_base = self._stream.codec_context.time_base = self._time_base
        self._frame_ticks = round(ticks_per_s / frame_rate_hz)
        self._key_frame_ticks = round(ticks_per_s * _KEY_FRAME_S)
        self._next_key_tick = 0
        self._reformatter = VideoReformatter()

    def encode(self, rgb: NDArray[np.uint8], tick: int) -> bytes:
        height_px, width_px = rgb.shape[:2]
        if (width_px, height_px) == self._size_px and (width_px % 2 or height_px % 2):
            rgb = np.pad(rgb, ((0, height_px % 2), (0, width_px % 2), (0, 0)), "edge")
        frame = self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(rgb, "rgb24"),
            self._stream.width,
            self._stream.height,
            "yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range="MPEG",
        )
        frame.pts, frame.time_base = tick, self._time_base
        if tick >= self._next_key_tick:
            frame.pict_type = PictureType.I
            self._next_key_tick = tick + self._key_frame_ticks
        self._mux(frame)
        return self._drain()

    def finish(self) -> bytes:
        self._mux(None)
        self._container.close()
        return self._drain()

    def _mux(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._frame_ticks  # the muxer corrects it when the next one comes
            self._container.mux(packet)

    def _drain(self) -> bytes:
        data = b"".join(self._sink.chunks)
        self._sink.chunks.clear()
        return data
