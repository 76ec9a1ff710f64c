"""The process that does runs, each in a fork of itself.

It loads the simulator once and no code of the user's. So no run sees what an earlier one left in
a module, and a run that crashes or hangs costs only its fork.
"""

import contextlib
import json
import os
import pickle
import random
import re
import shutil
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection, Pipe, wait
from pathlib import Path

import numpy as np

from uavsim.behavior.framework.registry import load_built_in, load_files
from uavsim.errors import describe
from uavsim.plugins.loading import installed_catalog
from uavsim.scenario.controller import load_controllers
from uavsim.scenario.runtime.core import Runtime
from uavsim.scenario.runtime.headless import failures, metrics, run_to_end
from uavsim.scenario.runtime.subsystem import config_from_json, subsystems
from uavsim.scenario.runtime.warm_up import warm_up
from uavsim.sweep.data_files import Found, Lookup
from uavsim.sweep.file_lookups import FileLookups
from uavsim.sweep.kit import DISK, Kit
from uavsim.sweep.outcome import FAILURE, Outcome, columns_of

_BEAT_S = 0.1
_LONGEST_ERROR = 1000
_MISSING_IN_A_LIBRARY = re.compile(r"no.such.?file|not exist|(can.?t|cannot|unable to) open", re.I)
_FROM_OUTSIDE = (signal.SIGKILL, signal.SIGTERM, signal.SIGHUP)


def serve(link: Connection, root: Path) -> None:
    kit: Kit = pickle.loads(link.recv())
    warm_up()
    load_built_in()  # else each run would import the services again
    kit.unpack(root)
    subsystems.cache_clear()  # each run loads the user's own, from the copy
    link.send(None)
    while True:
        scene, seed, stall_s = link.recv()
        answers, child_end = Pipe()
        if not (child := os.fork()):
            try:
                link.close()
                answers.close()
                child_end.send(_run(kit, root, scene, seed, child_end))
            finally:
                os._exit(0)
        child_end.close()
        with answers:
            outcome = _watch(child, answers, link, stall_s)
        link.send(outcome._replace(error=kit.as_at_home(outcome.error, root)[:_LONGEST_ERROR]))


def _watch(child: int, answers: Connection, link: Connection, stall_s: float) -> Outcome:
    try:
        while ready := wait([answers, link], stall_s):
            if link in ready:  # it says nothing during a run, so the sweep has ended
                raise ConnectionError
            if isinstance(answer := answers.recv(), Outcome):
                return answer
            link.send(answer)
            if answer is not None:  # a lookup
                answers.send(link.recv())
        return Outcome({}, f"hung: the simulation did not advance for {stall_s:g} s")
    except EOFError:
        pass
    finally:
        os.kill(child, signal.SIGKILL)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code >= 0:
        return Outcome({}, f"crashed: its process exited with code {code}")
    cause = f"signal {-code} ({signal.strsignal(-code)})"
    return Outcome({}, f"crashed: its process ended on {cause}", -code in _FROM_OUTSIDE)


def _run(kit: Kit, root: Path, scene_json: bytes, seed: int, answers: Connection) -> Outcome:
    beat_s, asking = 0.0, threading.Lock()  # users' threads may read files

    def ask(lookup: Lookup) -> Found:
        with asking:
            answers.send(lookup)
            found: Found = answers.recv()
            if found.error:  # an exception could be caught, and the run go on without its file
                answers.send(Outcome({}, found.error))
                os._exit(0)
        return found

    def beat(_share: float) -> None:
        nonlocal beat_s
        if time.monotonic() > beat_s + _BEAT_S:
            beat_s = time.monotonic()
            with asking:
                answers.send(None)

    random.seed(seed)  # for users' code that draws from the global generators
    np.random.seed(seed % 2**32)
    FileLookups(root / DISK, ask).install()
    try:
        load_files(kit.behaviors)
        config, overrides = json.loads(scene_json)
        runtime = Runtime(installed_catalog(), overrides, load_controllers(kit.controllers))
        runtime.reset(config_from_json(config)._replace(seed=seed))
        with contextlib.closing(runtime.require_scene()) as scene:
            run_to_end(scene, beat)
        failure = "; ".join(failures(scene)) or None
        return Outcome(columns_of({**metrics(scene), FAILURE: failure}))
    except BaseException as error:  # sys.exit() in a controller fails its run too
        is_missing = _MISSING_IN_A_LIBRARY.search(str(error)) and "[Errno" not in str(error)
        hint = "; name a file that a compiled library opens with --with" if is_missing else ""
        return Outcome({}, describe(error) + hint)


if __name__ == "__main__":
    try:
        with contextlib.suppress(EOFError, ConnectionError):
            serve(Connection(int(sys.argv[1])), Path(sys.argv[2]))
    finally:
        shutil.rmtree(sys.argv[2], ignore_errors=True)
