"""Reads a line of JSON for each request from standard input, and answers on standard output.

The first request starts the simulation, and each later one is a step. One that starts with `-`
is being played again, and gets no answer. An answer is a pickled dict, or the text of an error.
"""

import json
import os
import pickle
import signal
import sys
from typing import Any

from uavsim.sumo_worker.names import LONGEST_REQUEST_S


def main() -> None:
    with os.fdopen(os.dup(1), "wb") as answers:
        os.dup2(2, 1)  # SUMO prints there
        from uavsim.sumo_worker.simulation import Simulation

        simulation = None
        answer: Any
        for line in sys.stdin.buffer:
            signal.setitimer(signal.ITIMER_PROF, LONGEST_REQUEST_S)  # ends it, even inside SUMO
            is_replayed = line.startswith(b"-")
            try:
                request = json.loads(line[is_replayed:])
                if simulation is None:
                    simulation = Simulation(**request)
                    answer = simulation.types()
                else:
                    answer = simulation.step(request, reads_poses=not is_replayed)
            except Exception as error:  # libsumo's errors share no base class
                answer, is_replayed = str(error) or type(error).__name__, False
            if not is_replayed:
                pickle.dump(answer, answers)
                answers.flush()
            if isinstance(answer, str):
                return


if __name__ == "__main__":
    main()
