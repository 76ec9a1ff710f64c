# The task for sample-lesson.csv.
session: {taskName: Practice ground}
scene: {sceneFile: PracticeGround}
recording: {videoResolution: 640x360, videoFrameRate: 10}
vehicleParams: {gpsForward: 1.2}   # the antenna is 1.2 m ahead of the rear axle
