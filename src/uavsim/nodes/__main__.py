"""`python -m uavsim.nodes MODULE`, which is what the installed executables run."""

import importlib
import os
import signal
import sys

from uavsim.errors import UavsimError
from uavsim.latency import postpone_collection

# Until the node takes the signals over there is nothing to clean up, and imports take a while.
for number in (signal.SIGINT, signal.SIGTERM):
    signal.signal(number, lambda *_: os._exit(0))
signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])

if len(sys.argv) < 2:
    sys.exit("error: name a node's module, such as simulator.sim_runtime")
postpone_collection()
try:
    importlib.import_module(f"uavsim.nodes.{sys.argv.pop(1)}").main()
except UavsimError as error:
    sys.exit(f"error: {error}")
