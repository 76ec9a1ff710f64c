"""The topics and episodes that nodes agree on."""

BEHAVIOR_SETUP_TOPIC = "behavior/setup"
BEHAVIOR_INPUTS_TOPIC = "behavior/inputs"
BEHAVIOR_OUTPUTS_TOPIC = "behavior/outputs"
NO_BEHAVIOR_EPISODE = 0  # of the setup of a scene without services
CONTROL_OUTPUTS_TOPIC = "controllers/outputs"
AUTOPILOT_INPUTS_TOPIC, AUTOPILOT_OUTPUTS_TOPIC = "autopilot/inputs", "autopilot/outputs"
SAVE_STATE_SERVICE, LOAD_STATE_SERVICE = "save_state", "load_state"  # under a responder's prefix
DETOUR_TOPIC = "member/detour"  # under each robot with an emulated MCU
PLANNED_FAULTS_TOPIC = "chassis/planned_faults"  # by port: `chassis.fault`, or blank
PROFILES_TOPIC = "chassis/profiles"  # by `profile_key`: an emulated robot's profile, as YAML
CONTROL_QUEUE_DEPTH = 100
STANDALONE_EPISODE = 1  # of every message on a real machine. No runtime's episode is so low


def controller_prefix(controller: str) -> str:
    return f"controllers/{controller}"


def control_inputs_topic(controller: str) -> str:
    return f"{controller_prefix(controller)}/inputs"


def profile_key(episode: int, name: str) -> str:
    """With the episode, since the scene and its profiles may arrive in either order."""
    return f"{episode}/{name}"
