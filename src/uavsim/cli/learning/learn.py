"""`rusim train` and `rusim eval`."""

import contextlib
import shlex
import sys
import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from uavsim import __version__
from uavsim.cli.options import Overrides
from uavsim.cli.output import AsJson, print_json, prints_as_notes, progress, wants_json, warn
from uavsim.cli.results import lines_of
from uavsim.errors import InputError, quoted
from uavsim.files.storage import write_whole

_MOST_EPISODES = 1_000_000
_LAST_SEED = 2**62 - _MOST_EPISODES  # training takes its scenes from 2**62 on


def train(
    out: Annotated[
        Path, typer.Option(metavar="FILE.onnx", help="The policy to write. It must be new.")
    ] = Path("policy.onnx"),
    frames: Annotated[
        int, typer.Option(metavar="N", min=1, max=10**9, help="Camera frames to learn from.")
    ] = 400_000,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, max=_LAST_SEED, help="Of the weights and scenes.")
    ] = 0,
    threads: Annotated[int, typer.Option(metavar="N", min=1, max=256, help="For PyTorch.")] = 1,
) -> None:
    """Train a policy that drives mazes by camera and ultrasonic, and export it as ONNX.

    Example: rusim train --out mine.onnx
    """
    from uavsim.commissioning.new_files import require_new

    if out.suffix.lower() != ".onnx":  # else it would be taken for a registered model's name
        raise InputError(f"--out: should end in .onnx, not {quoted(out.name)}")
    require_new(out)
    from uavsim.training import dagger, network

    started_s, tenths = time.monotonic(), 0
    with progress() as bar:
        task = bar.add_task("training", total=frames)

        def report(done: int, agreement: float) -> None:
            nonlocal tenths
            words = f"training, {agreement:.0%} like the expert"
            bar.update(task, completed=done, description=words)
            if bar.disable and done * 10 // frames > tenths:
                tenths = done * 10 // frames
                print(f"{done:,} of {frames:,} frames: {words}", file=sys.stderr)

        learned = dagger.train(frames, seed, threads, report)
    command = f"rusim train --frames {frames} --seed {seed} --threads {threads}"
    content = network.export(learned, {"command": command, "uavsim": __version__})
    try:
        write_whole(out, content, overwrite=False)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.{_rescue(content)}") from None
    print(f"Wrote {out} after {time.monotonic() - started_s:.0f} s.")
    print(f"Score it with: rusim eval --model {shlex.quote(str(out))}")


def _rescue(content: bytes) -> str:
    """Minutes of training should outlive a folder that has gone, or a name taken meanwhile."""
    with (
        contextlib.suppress(OSError),
        tempfile.NamedTemporaryFile(prefix="policy-", suffix=".onnx", delete=False) as file,
    ):
        file.write(content)
        file.flush()
        return f" The policy is in {file.name}."
    return ""


def evaluate(
    episodes: Annotated[
        int, typer.Option(metavar="N", min=1, max=_MOST_EPISODES, help="How many to run.")
    ] = 100,
    seed: Annotated[
        int,
        typer.Option(metavar="N", min=0, max=_LAST_SEED, help="Of the first; the rest count on."),
    ] = 0,
    model: Annotated[
        str,
        typer.Option(
            metavar="FILE.onnx|NAME",
            help="A file or a registered model. By default the shipped policy.",
        ),
    ] = "",
    scenario: Annotated[
        str,
        typer.Option(
            metavar="FILE|NAME",
            help="By default the shipped one that it was trained in, or learn-maze.",
        ),
    ] = "",
    randomisation: Annotated[
        str, typer.Option(metavar="off|mild|heavy", help="Of looks, motors, camera and latency.")
    ] = "heavy",
    as_robot: Annotated[
        bool,
        typer.Option("--as-robot", help="With a real KS0223's frames, commands and delays."),
    ] = False,
    overrides: Overrides = None,
    as_json: AsJson = None,
) -> None:
    """Drive a policy through the autopilot, and print its success and collision rates.

    Example: rusim eval --episodes 200 --seed 0 --json
    """
    from uavsim.autopilot.models import open_policy
    from uavsim.autopilot.policy import Policy
    from uavsim.envs.options import Options
    from uavsim.plugins.loading import installed_catalog
    from uavsim.scenario.format.overrides import parse_overrides
    from uavsim.training.evaluate import run_episodes, summarise

    settings = parse_overrides(overrides or (), installed_catalog())
    if "autopilot.model" in settings:
        raise InputError("autopilot.model: name the model with --model")
    if model.lower().endswith(".onnx") or "/" in model:
        policy, name = Policy.load(Path(model).expanduser()), model
    else:
        policy, name = open_policy(model)
    warn(*policy.assumptions)
    described = policy.metadata.trained_with
    if described and not (scenario := scenario or described.scenario):
        raise InputError("--scenario: name the file of the scenario that the model was trained in")
    scenario = scenario or "learn-maze"
    options = Options(scenario=scenario, randomisation=randomisation, settings=settings)
    with prints_as_notes(), progress() as bar:
        running = run_episodes(policy, options, range(seed, seed + episodes), as_robot, warn, name)
        done = list(bar.track(running, episodes, description="driving"))
    results = {"model": name, "scenario": scenario, "seed": seed, **summarise(done)}
    if wants_json(as_json):
        print_json(results)
        return
    failed = [str(episode.seed) for episode in done if not episode.success]
    results["failed_seeds"] = " ".join(failed[:20]) + " …" * (len(failed) > 20) or "none"
    print(*lines_of(results), sep="\n")
