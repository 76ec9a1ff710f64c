"""A launched graph in lockstep, which plays one scenario after another."""

import re

from diagnostic_msgs.msg import DiagnosticArray
from uavsim_msgs import srv

from support.processes import wait_for


class Lockstep:
    def __init__(self, graph, probe):
        self.graph, self.probe, self._since = graph, probe, 0
        self._diagnostics = probe.listen(DiagnosticArray, "/diagnostics")

    def pid(self, node):
        return self.graph.pids(node)[-1]

    def reset(self, scenario, seed=srv.ResetScenario.Request.OWN_SEED):
        request = srv.ResetScenario.Request(scenario=str(scenario), seed=seed)
        error = self.probe.call("/uavsim/reset_scenario", request, srv.ResetScenario).error
        assert not error.kind, error.message
        self._since = len(self.graph.output)

    def play(self):
        assert self.probe.call("/uavsim/play").success

    @property
    def output(self):
        """Since the last reset."""
        return self.graph.output[self._since :]

    def expect(self, pattern, timeout_s=120):
        return wait_for(lambda: re.search(pattern, self.output), pattern, timeout_s)

    def ending(self, timeout_s=120):
        """The tick, and the hash with whatever is said after it."""
        return self.expect(r"finished at tick (\d+) with state_hash (.*)\n", timeout_s).groups()

    def diagnosis(self, **wanted):
        """The next status of sim_runtime that has these values, and all of its values."""
        self._diagnostics.clear()

        def found():
            for status in (one for array in list(self._diagnostics) for one in array.status):
                values = {pair.key: pair.value for pair in status.values}
                if status.name == "/uavsim/sim_runtime" and wanted.items() <= values.items():
                    return status, values
            return None

        return wait_for(found, f"the diagnosis {wanted}")
