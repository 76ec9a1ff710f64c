"""How the traffic of a scene stands."""

from uavsim.behavior.link import TrafficFigures
from uavsim.behavior.participant import BehaviorParticipant
from uavsim.scenario.runtime.scene import Scene


def traffic_figures(scene: Scene | None) -> TrafficFigures:
    if not (scene and (behavior := scene.participants.find(BehaviorParticipant))):
        return TrafficFigures()
    metrics = behavior.score.metrics()
    cars, standing = metrics["vehicles"], behavior.score.standing_count()
    return TrafficFigures(
        scene.episode,
        scene.tick,
        cars["through"],
        cars["driving"] + cars["stranded"] - standing,
        standing,
        cars["waiting"],
        cars["collided"],
        metrics["near_misses"],
        metrics["throughput_vph"],
        metrics["mean_delay_s"] or 0.0,
    )
