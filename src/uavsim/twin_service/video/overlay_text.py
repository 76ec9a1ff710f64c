"""Text for the video's panels, in whichever installed font has its letters."""

import functools
import shutil
import subprocess
import unicodedata

from PIL import Image, ImageDraw, ImageFont

Font = ImageFont.FreeTypeFont | ImageFont.ImageFont

_NO_LETTER = "\U0010ffff"  # no font has it, so it shows what a font draws for a missing letter
_PATTERNS = ("sans-serif", "sans-serif:lang=zh-cn")


@functools.cache
def _installed() -> tuple[tuple[str, int], ...]:
    """Each font's file, and its place in that file."""
    if not (program := shutil.which("fc-match")):
        return ()
    found = []
    for pattern in _PATTERNS:
        command = [program, "--format=%{index} %{file}", pattern]
        answer = subprocess.run(command, capture_output=True, text=True, check=False)
        index, _, file = answer.stdout.partition(" ")
        if file.lower().endswith((".ttf", ".ttc", ".otf")):
            found.append((file, int(index)))
    return tuple(found)


@functools.cache
def _fonts(size_px: int) -> tuple[Font, ...]:
    installed = (ImageFont.truetype(file, size_px, index) for file, index in _installed())
    return (*installed, ImageFont.load_default(size_px))


@functools.lru_cache(4096)
def _font_number(letter: str) -> int | None:
    for number, font in enumerate(_fonts(24)):
        if letter == " " or bytes(font.getmask(letter)) != bytes(font.getmask(_NO_LETTER)):
            return number
    return None


def _one_line(text: str) -> str:
    letters = unicodedata.normalize("NFC", text)
    return " ".join("".join(one for one in letters if one.isprintable() or one.isspace()).split())


def legible(text: str, *others: str) -> str:
    """The first of these that the fonts can draw whole, or else `text` with ? in the gaps."""
    for choice in map(_one_line, (text, *others)):
        if choice and all(_font_number(letter) is not None for letter in choice):
            return choice
    return "".join("?" if _font_number(one) is None else one for one in _one_line(text))


@functools.lru_cache(512)
def _letter(letter: str, size_px: int) -> tuple[Image.Image, float]:
    font = _fonts(size_px)[_font_number(letter) or 0]
    mask = Image.new("L", (2 * size_px, size_px * 3 // 2))
    ImageDraw.Draw(mask).text((0, size_px * 1.1), letter, 255, font, "ls")
    return mask, font.getlength(letter)


@functools.lru_cache(256)
def lettering(text: str, size_px: int, most_px: int) -> Image.Image:
    """A mask of one line, cut with … where it is too long. Letters are cached: drawing is slow."""
    letters = [_letter(letter, size_px) for letter in text[:200]]
    if sum(width for _, width in letters) > most_px:
        letters.append(_letter("…", size_px))
        while len(letters) > 1 and sum(width for _, width in letters) > most_px:
            del letters[-2]
    mask = Image.new("L", (1 + round(sum(width for _, width in letters)), size_px * 3 // 2))
    left_px = 0.0
    for letter, width in letters:
        mask.paste(255, (round(left_px), 0), letter)
        left_px += width
    return mask
