displayName: A junction with an all-way stop
description: The arrivals of intersection-signal. The first to stop is the first to go.

include: intersection-signal

world:
  params: {intersection.control: stop}
