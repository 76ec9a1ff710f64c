include: maze
displayName: The autopilot in a maze
description: The shipped policy drives from the camera and the ultrasonic sensor alone.

vehicle:
  params:
    controller.profile: autopilot

# A policy that cuts a corner must not miss a waypoint, which it cannot see.
route: {reachDistanceM: 0.4}
