include: maze
displayName: The autopilot in a maze
description: The shipped policy drives from the camera and the ultrasonic sensor alone.

vehicle:
  params:
    controller.profile: autopilot
