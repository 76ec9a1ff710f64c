"""How the console starts a tool: the arguments are `confined|free rusim|python WORD...`."""

import contextlib
import fcntl
import os
import signal
import sys
import termios

from uavsim.files.confinement import confined_to
from uavsim.paths import config_dir, user_folder

if __name__ == "__main__":
    # A server in the background, or under nohup, hands these down as ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT, signal.SIGHUP])
    fcntl.ioctl(sys.stdin, termios.TIOCSCTTY, 0)  # so that its hang-up reaches us
    reach, program, *words = sys.argv[1:]
    if program == "python":
        os.execv(sys.executable, [sys.executable, "-u", *words])
    folders = user_folder(), config_dir()
    with (
        contextlib.suppress(KeyboardInterrupt),
        confined_to(folders) if reach == "confined" else contextlib.nullcontext(),
    ):
        from uavsim.cli.main import main

        sys.argv[1:] = words
        main()
