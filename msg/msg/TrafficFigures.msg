# Since the episode began, measured on the truth.
int64 episode
int64 tick
int64 through
int64 driving
int64 standing # on the road
int64 waiting  # to enter it
int64 collided
int64 near_misses
float64 throughput_vph
float64 mean_delay_s
float64 recent_throughput_vph # over the last 60 s
float64 recent_delay_s        # of the cars that left in them, or have yet to
