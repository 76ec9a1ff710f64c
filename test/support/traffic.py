"""Junction scenes, run in this process."""

from uavsim.scenario.format.loader import load_scenario
from uavsim.scenario.runtime import Runtime, finish
from uavsim.scenario.runtime.headless import metrics


def junction(scenario="intersection-aim", seed=1, **settings):
    """A runtime. In a setting's name, `__` stands for a dot."""
    overrides = {key.replace("__", "."): str(value) for key, value in settings.items()}
    runtime = Runtime(overrides=overrides)
    load_scenario(str(scenario), seed).start(runtime)
    return runtime


def is_acceptance(config):
    """`make acceptance` runs the long scenes, of which a run of one seed has short forms."""
    return config.getoption("seeds") > 1


def run_for(runtime, seconds):
    scene = runtime.scene
    finish(scene.advance(round(seconds * 100)))
    return metrics(scene)
