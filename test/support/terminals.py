"""Typing into a program."""

import os
import select
import subprocess
import time
from contextlib import contextmanager

from commissioning.bench import repeating
from transport.emulated_mcu import eventually


class User:
    """A command with a terminal of its own."""

    def __init__(self, process, keyboard):
        self.process, self.keyboard, self.screen = process, keyboard, ""

    def type(self, keys):
        os.write(self.keyboard, keys.encode())

    def shows(self, text):
        while select.select([self.keyboard], [], [], 0)[0]:
            self.screen += os.read(self.keyboard, 4096).decode()
        return text in self.screen

    def wait_for(self, text):
        eventually(lambda: self.process.poll() is not None or self.shows(text))
        assert self.shows(text), self.screen
        before, _, self.screen = self.screen.partition(text)
        return before

    def holding(self, key):
        return repeating(lambda: (self.type(key), time.sleep(0.03)))


@contextmanager
def seated(*arguments):
    keyboard, line = os.openpty()
    process = subprocess.Popen(arguments, stdin=line, stdout=line, stderr=line)
    try:
        yield User(process, keyboard)
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(line)
