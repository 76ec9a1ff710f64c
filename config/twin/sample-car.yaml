# Signals of sample-car.dbc for the fields of DriveData. docs/guides/twin/twin-controller.md explains the keys.
version: 1
signals:
  speed: Motion.VehicleSpeed
  steer: {signal: Steering.AngleLeft, invert: true}  # the twin counts to the right
  gear:
    signal: Powertrain.Gear
    values: {Park: 0, Reverse: -1, Neutral: 0, First: 1, Second: 2, Third: 3}
  throttle: Powertrain.Accelerator
  brake: Powertrain.BrakePedal
  handbrake: Body.ParkingBrake
  engine.rpm: Powertrain.EngineSpeed
  wheelRpm.fl: Wheels.FrontLeft
  wheelRpm.fr: Wheels.FrontRight
  wheelRpm.rl: Wheels.RearLeft
  wheelRpm.rr: Wheels.RearRight
  imu.ax: Motion.AccelForward
  imu.az: {signal: Motion.AccelLeft, invert: true}
  imu.gz: {signal: Motion.YawRateLeft, invert: true}
  lights.head: Body.Headlights
  lights.turn: Body.Indicator
  lights.brake: Body.BrakeLight
  lights.reverse: Body.ReverseLight
