"""The first half of a fleet's control cycle, in one process and in the node `state_estimator`."""

from uavsim.control.fleet.mission import FleetConfig
from uavsim.estimation.estimator import StateEstimator
from uavsim.estimation.params import EstimationParams
from uavsim.files.object_state import Json, refusing_damage


class FleetEstimators(dict[str, StateEstimator]):
    """An estimator for each member, by agent id."""

    def __init__(self, config: FleetConfig) -> None:
        super().__init__()
        self._begin(config)

    def _begin(self, config: FleetConfig) -> None:
        self.config, params = config, EstimationParams.parse(config.params)
        self.update((name, StateEstimator(params)) for name in config.agent_ids)

    def reinitialise(self) -> None:
        """Accept where Detour now says each robot is."""
        for estimator in self.values():
            estimator.reinitialise()

    def save(self) -> Json:
        """With the parameters, since a node's own may differ from the scene's."""
        members = {name: estimator.save() for name, estimator in self.items()}
        return {"params": dict(self.config.params), "members": members}

    def load(self, saved: Json) -> None:
        """Replace the estimators with those that were saved."""
        with refusing_damage():
            self._begin(self.config._replace(params=dict(saved["params"])))
            for name, estimator in self.items():
                estimator.load(saved["members"][name])
