"""`simulation_interfaces`: features, the simulation's state, resets and steps."""

import signal
import time
from typing import Any

from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from simulation_interfaces import srv
from simulation_interfaces.action import SimulateSteps
from simulation_interfaces.msg import Result, SimulationState, SimulatorFeatures

from uavsim.errors import InputError
from uavsim.nodes.answering import log_unforeseen
from uavsim.nodes.limits import MOST_STEPS_A_CALL
from uavsim.nodes.respawn import note_quitting
from uavsim.nodes.simulator.standard_services import RefusalError, StandardServices
from uavsim.scenario.runtime.solids import delete_solid

FEATURES = """
    SPAWNING SPAWNING_ENTITIES SPAWNING_RESOURCE_STRING SPAWNABLES DELETING NAMED_POSES
    ENTITY_TAGS ENTITY_CATEGORIES ENTITY_BOUNDS ENTITY_BOUNDS_BOX
    ENTITY_STATE_GETTING ENTITY_STATE_SETTING ENTITY_INFO_GETTING ENTITY_INFO_SETTING
    SIMULATION_RESET SIMULATION_RESET_TIME SIMULATION_RESET_STATE SIMULATION_RESET_SPAWNED
    SIMULATION_STATE_GETTING SIMULATION_STATE_SETTING SIMULATION_STATE_PAUSE
    STEP_SIMULATION_SINGLE STEP_SIMULATION_MULTIPLE STEP_SIMULATION_ACTION
    WORLD_LOADING WORLD_RESOURCE_STRING WORLD_TAGS WORLD_UNLOADING WORLD_INFO_GETTING
    AVAILABLE_WORLDS
"""

_STOPPED, _PLAYING = SimulationState.STATE_STOPPED, SimulationState.STATE_PLAYING
_PAUSED, _QUITTING = SimulationState.STATE_PAUSED, SimulationState.STATE_QUITTING
_Scope, _Transition = srv.ResetSimulation.Request, srv.SetSimulationState.Response
_EVERY_SCOPE = _Scope.SCOPE_TIME | _Scope.SCOPE_STATE | _Scope.SCOPE_SPAWNED


def _features(_request: Any, response: Any) -> Any:
    response.features = SimulatorFeatures(
        features=sorted(getattr(SimulatorFeatures, name) for name in FEATURES.split()),
        spawn_formats=["uavsim", "urdf", "sdf"],
        custom_info="uavsim. A step is 0.01 s. See docs/guides/ros/simulation-interfaces.md.",
    )
    return response


class SimControl:
    def __init__(self, services: StandardServices) -> None:
        self._services, self._loop, self._runtime = services, services.loop, services.runtime
        self._has_goal = False
        services.node.create_service(srv.GetSimulatorFeatures, "get_simulator_features", _features)
        services.serve(srv.GetSimulationState, "get_simulation_state", self._get_state)
        services.serve(
            srv.SetSimulationState, "set_simulation_state", self._set_state, in_turn=True
        )
        services.serve(srv.ResetSimulation, "reset_simulation", self._reset, in_turn=True)
        services.serve(srv.StepSimulation, "step_simulation", self._step, in_turn=True)
        ActionServer(
            services.node,
            SimulateSteps,
            "simulate_steps",
            self._simulate_steps,
            callback_group=ReentrantCallbackGroup(),
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    def _state(self) -> Any:
        if self._runtime.scene is None:
            return SimulationState.STATE_NO_WORLD
        return (
            _PLAYING if self._runtime.playing else _STOPPED if self._runtime.is_stopped else _PAUSED
        )

    def _get_state(self, _request: Any, response: Any) -> None:
        response.state.state = self._state()

    def _set_state(self, request: Any, _response: Any) -> None:
        runtime, target = self._runtime, request.state.state
        if target == self._state() and not (target == _PLAYING and runtime.automation_held):
            raise RefusalError(_Transition.ALREADY_IN_TARGET_STATE, "It is in that state already.")
        if target == _QUITTING:
            self._loop.pause()
            note_quitting()
            signal.raise_signal(signal.SIGTERM)  # the node ends once it has answered
        elif target not in (_STOPPED, _PLAYING, _PAUSED):
            problem = "The state should be 0 (stopped), 1 (playing), 2 (paused) or 3 (quitting)."
            raise RefusalError(_Transition.INCORRECT_TRANSITION, problem)
        elif runtime.scene is None:
            problem = "No world is loaded. Call load_world first."
            raise RefusalError(_Transition.INCORRECT_TRANSITION, problem)
        elif target == _PLAYING:
            runtime.play(time.monotonic())
        elif target == _PAUSED:
            self._loop.pause()
            runtime.is_stopped = False
        else:
            try:
                runtime.restart()
            except InputError as error:
                raise RefusalError(_Transition.STATE_TRANSITION_ERROR, str(error)) from None
            runtime.mark_at_start()
            self._loop.follow_scene()

    def _reset(self, request: Any, _response: Any) -> None:
        runtime, scene, scope = self._runtime, self._services.scene(), request.scope
        if scope in (_Scope.SCOPE_DEFAULT, _Scope.SCOPE_ALL):
            scope = _EVERY_SCOPE
        if scope & ~_EVERY_SCOPE:
            problem = "The scope should be 0, 255, or a sum of 1 (time), 2 (state) and 4 (spawned)."
            raise RefusalError(Result.RESULT_FEATURE_UNSUPPORTED, problem)
        was_stopped = runtime.is_stopped
        with self._services.changing():
            if scope & _Scope.SCOPE_STATE:
                runtime.restart(same_agents=not scope & _Scope.SCOPE_SPAWNED)
            elif scope & _Scope.SCOPE_SPAWNED:
                for agent_id in list(scene.spawned):
                    runtime.delete(scene.find(agent_id))
                for name in list(scene.solids):
                    delete_solid(scene, name)
            if scope == _EVERY_SCOPE or was_stopped:
                runtime.mark_at_start()
            elif scope & _Scope.SCOPE_TIME:
                runtime.rewind_clock()

    def _check_paused(self) -> None:
        if self._state() != _PAUSED:
            raise InputError("The simulation is not paused. Set its state to 2 first.")

    async def _run(self, steps: int) -> None:
        self._check_paused()
        await self._loop.run(self._runtime.run_ticks(steps, time.monotonic()))

    async def _step(self, request: Any, _response: Any) -> None:
        if request.steps > MOST_STEPS_A_CALL:
            raise InputError(
                f"At most {MOST_STEPS_A_CALL} steps a call; simulate_steps has no limit."
            )
        if self._has_goal:
            raise InputError("A goal of simulate_steps is running.")
        await self._run(request.steps)

    async def _simulate_steps(self, goal: Any) -> Any:
        try:
            if self._has_goal:
                raise InputError("Another goal of simulate_steps is running.")
            await self._work_off(goal)
        except Exception as error:
            log_unforeseen(self._services.node, error)
            goal.abort()
            return SimulateSteps.Result(result=self._services.result_of(error))
        return SimulateSteps.Result(result=Result(result=Result.RESULT_OK))

    async def _work_off(self, goal: Any) -> None:
        """A turn for each step, so that playing or a reset gets in between and ends the goal."""
        self._check_paused()
        scene, steps, self._has_goal = self._runtime.scene, goal.request.steps, True
        try:
            for done in range(1, steps + 1):
                async with self._services.turns.take():
                    if goal.is_cancel_requested:
                        goal.canceled()
                        return
                    if self._runtime.scene is not scene:
                        raise InputError("The simulation was reset.")
                    await self._run(1)
                goal.publish_feedback(
                    SimulateSteps.Feedback(completed_steps=done, remaining_steps=steps - done)
                )
                await self._services.breathe()
        finally:
            self._has_goal = False
        goal.succeed()
