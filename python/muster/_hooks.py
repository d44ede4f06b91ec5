"""What the native module calls: messages and the progress line."""

import logging
import sys
import time

logger = logging.getLogger("muster")


def note(text: str) -> None:
    # At this level it shows without any set-up, so that a first table build is never a silent wait.
    logger.warning("muster: %s", text)


def warning(text: str) -> None:
    logger.warning("muster: %s", text)


def invalid_row(text: str) -> None:
    logger.warning("muster: invalid row: %s", text)


def seed(number: str) -> None:
    logger.info("muster: seed=%s makes these boards again", number)


class ProgressLine:
    """One line on standard error that is rewritten in place, in a terminal or a notebook."""

    BAR_WIDTH = 24

    def __init__(self) -> None:
        self._started = time.monotonic()
        self._shown = ""

    def show(self, stage: str, fraction: float | None) -> None:
        bar = "" if fraction is None else f" [{'#' * int(fraction * self.BAR_WIDTH):{self.BAR_WIDTH}}] {fraction:4.0%}"
        line = f"{stage or 'preparing'}{bar} {time.monotonic() - self._started:.0f} s"
        if line != self._shown:
            self._write(line)

    def clear(self) -> None:
        if self._shown:
            self._write("")

    def _write(self, line: str) -> None:
        print(f"\r{line:{len(self._shown)}}\r", end="", file=sys.stderr, flush=True)
        self._shown = line
