"""Starting a worker process, talking to it and ending it: on this machine or on a Ray node."""

import contextlib
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import Future, ThreadPoolExecutor
from multiprocessing.connection import Pipe
from pathlib import Path
from typing import Any, Protocol

from uavsim.errors import UnavailableError
from uavsim.subsystems import OWN_SUBSYSTEMS_VARIABLE
from uavsim.sweep.data_files import Found, Lookup
from uavsim.sweep.kit import Kit, mismatch
from uavsim.sweep.outcome import Outcome

_GRACE_S = 10.0  # for a worker to report a hung run, before it counts as lost itself
# The cores are shared out by run, and a pool of threads would not survive the fork.
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_ENVIRONMENT = _ONE_THREAD | {"PYTHONHASHSEED": "0", OWN_SUBSYSTEMS_VARIABLE: ""}

Job = tuple[bytes, int, float]  # a scene, a seed, and how long its simulation may stand still


class WorkerSlot(Protocol):
    """A place for one run at a time. A future that raises means that its worker is lost."""

    def start(self) -> Future[str]:
        """Gives what differs in the worker's installation, or nothing when it is ready."""

    def run(self, message: Job | Found, stall_s: float) -> Future[Outcome | Lookup]:
        """Starts a run, or lets one go on that waits with a lookup."""

    def close(self) -> None: ...


class Worker:
    """A handle on a worker process. Its calls block. On Ray it is the actor."""

    def __init__(self) -> None:
        self._root = Path(tempfile.mkdtemp(prefix="rusim-sweep-")).resolve()
        self._link, theirs = Pipe()
        with theirs:
            arguments = ["-m", "uavsim.sweep.worker", str(theirs.fileno()), str(self._root)]
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-u", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=2,
                pass_fds=[theirs.fileno()],
                env=os.environ | _ENVIRONMENT,
                start_new_session=True,  # Ctrl-C is for the sweep to handle
            )

    def start(self, installation: dict[str, str], pickled_kit: bytes) -> str:
        """The kit stays pickled until it is known that this version can read it."""
        if problem := mismatch(installation):
            return problem
        self._ask(pickled_kit)
        return ""

    def run(self, message: Job | Found, stall_s: float) -> Outcome | Lookup:
        reply: Outcome | Lookup | None = self._ask(message, stall_s + _GRACE_S)
        while reply is None:  # a sign of life
            reply = self._ask(None, stall_s + _GRACE_S)
        return reply

    def close(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        shutil.rmtree(self._root, ignore_errors=True)

    def _ask(self, question: object, patience_s: float | None = None) -> Any:
        try:
            if question is not None:
                self._link.send(question)
            if not self._link.poll(patience_s):
                raise UnavailableError("its process is silent")
            return self._link.recv()
        except (EOFError, OSError):
            raise UnavailableError("its process ended") from None


class LocalSlot:
    def __init__(self, kit: Kit) -> None:
        self._kit, self._worker, self._thread = kit, Worker(), ThreadPoolExecutor(1)

    def start(self) -> Future[str]:
        return self._thread.submit(
            self._worker.start, self._kit.installation, pickle.dumps(self._kit)
        )

    def run(self, message: Job | Found, stall_s: float) -> Future[Outcome | Lookup]:
        return self._thread.submit(self._worker.run, message, stall_s)

    def close(self) -> None:
        self._worker.close()
        self._thread.shutdown(wait=False)
