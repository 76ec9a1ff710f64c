"""How the traffic of a scene stands."""

from uavsim.scenario.scene import Scene
from uavsim.scenario.v2x_link import TrafficFigures


def traffic_figures(scene: Scene | None) -> TrafficFigures:
    if not (scene and (seat := scene.behavior)):
        return TrafficFigures()
    metrics = seat.score.metrics()
    cars, standing = metrics["vehicles"], seat.score.standing_count()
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
