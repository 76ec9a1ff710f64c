version: 1
signals:
  speed: Motion.VehicleSpeed
  steer: {signal: Steering.AngleLeft, invert: true}
