uint8 NONE=0
uint8 INPUT=1       # the request is wrong; nothing changed
uint8 NO_SCENE=2    # nothing has been reset yet
uint8 UNAVAILABLE=3 # a controller did not answer
uint8 INTERNAL=4
uint8 EPISODE_ENDED=5 # the step named an episode that is over; nothing changed
uint8 kind
string message
