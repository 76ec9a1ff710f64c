string replay_id
CommandTrace[] traces # to start it, with ticks that count from now
float64 speed         # multiplies the world's speed while it runs
string stop_reason    # to end it
