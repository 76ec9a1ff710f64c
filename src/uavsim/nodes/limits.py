"""The limits of the simulator's topics and services. The manual reads them without ROS."""

MOST_AGENTS_WITH_TOPICS = 64  # DDS discovery slows with the square of the number of topics
MOST_STEPS_A_CALL = 360_000  # an hour; unlike the action, the service cannot be cancelled
LONGEST_INFO = 10_000  # characters of an entity's description and tags
MOST_WORLDS = 1000
MOST_WORLD_SOURCES = 100
MOST_PEER_ADDRESSES = 64  # in ROS_STATIC_PEERS
MOST_WAITING_CALLS = 1000  # for a step to end
STEP_PATIENCE_S = 5.0
