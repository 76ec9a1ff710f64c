"""What the worker and its parent share."""

MIRROR = "uavsim#"  # before the ids that we make up
PERSON = " "  # before a person's id, which a vehicle may have too. No id holds a space
LONGEST_REQUEST_S = 60  # of processor time, for the start or one step
MOST_WAITING = 100_000  # to enter the network
HALT = "halt"  # in place of a speed, for a vehicle whose planner has fallen silent

# What a driver faces at a line.
GO, LOOK, STOP_SIGN, YIELD, RED = "go", "look", "stop sign", "yield", "red"
# What a vehicle waits for, unless it is a mirror.
FOR_ITS_STOP, FOR_A_VEHICLE, FOR_A_LIGHT, FOR_ITS_TURN = "stop", "vehicle", "light", "turn"
