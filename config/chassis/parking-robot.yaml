# vehicle.parking_robot.v1, for the simulator, the controller and the driver. It has never run on
# hardware.
#
# Known of the real robot: the CAN ids of ten drives (nodes 1-10) and four steering encoders
# (11-14), and that the battery is on serial port 3. EVERY OTHER VALUE IS AN ASSUMPTION: which node
# does what, directions, scaling, zeros, sizes, places, layouts, the battery's protocol.
version: 1
verified: false # set it only once every value has been checked on the machine
vehicle_number: 1

# A box round all of the robot, with its arms folded. Every place below counts from its middle.
body: {length_m: 1.6, width_m: 1.0, height_m: 0.1}
arms: {reach_m: 0.05} # how far ahead or behind the middle a tyre's may be when they close
# A level laser scanner, turned to the left by turn_deg. Leave it out if the robot has none.
scanner: {ahead_m: 0, left_m: 0, up_m: 0.07, turn_deg: 0, upside_down: false}

# x is forward and y left. Direction 1: rising counts roll forwards, or steer to the left.
wheels:
  - name: front_left
    x_m: 0.6
    y_m: 0.35
    traction: {node: 1, direction: 1, counts_per_m: 500000}
    steering: {node: 5, direction: 1, counts_per_turn: 1000000}
    encoder: {node: 11, direction: 1, counts_per_turn: 65536, zero_counts: 32768}
  - name: front_right
    x_m: 0.6
    y_m: -0.35
    traction: {node: 2, direction: -1, counts_per_m: 500000}
    steering: {node: 6, direction: 1, counts_per_turn: 1000000}
    encoder: {node: 12, direction: 1, counts_per_turn: 65536, zero_counts: 32768}
  - name: rear_left
    x_m: -0.6
    y_m: 0.35
    traction: {node: 3, direction: 1, counts_per_m: 500000}
    steering: {node: 7, direction: 1, counts_per_turn: 1000000}
    encoder: {node: 13, direction: 1, counts_per_turn: 65536, zero_counts: 32768}
  - name: rear_right
    x_m: -0.6
    y_m: -0.35
    traction: {node: 4, direction: -1, counts_per_m: 500000}
    steering: {node: 8, direction: 1, counts_per_turn: 1000000}
    encoder: {node: 14, direction: 1, counts_per_turn: 65536, zero_counts: 32768}

# Direction 1: rising counts close the arm. Its drive must keep its position without power.
clamps:
  - {name: left, node: 9, direction: 1, open_counts: 0, travel_counts: 200000}
  - {name: right, node: 10, direction: -1, open_counts: 0, travel_counts: 200000}

motion:
  steering_stop_deg: 135 # to either side
  top_wheel_speed_mps: 1.2
  control_point_radius_m: 0.6
  steering_rate_degps: 90
  clamp_travel_s: 2
  velocity_scale: 1 # the drives' velocity units for one count a second
  new_target: edge # as CiA 402 has it; continuous if the drives follow while bit 4 stays set

# Checked against each drive's mapping, which the driver never changes.
pdos:
  command: [controlword, target] # 0x200 + node
  status: [statusword] # 0x180 + node
  feedback: [velocity, position] # 0x280 + node
  odometry_period_ms: 10 # traction feedback and encoders
  other_period_ms: 50

guarding:
  period_ms: 50
  life_factor: 3 # a drive stops by itself after this many periods without a request
  silence_ms: 130 # the driver stops all drives when one device is silent for longer
  command_timeout_ms: 100

# One Modbus RTU read of 16-bit registers.
battery:
  port: 3
  address: 1
  function: 3
  first_register: 0
  period_s: 1
  voltage_v: {offset: 0, scale: 0.01}
  current_a: {offset: 1, scale: 0.01, signed: true} # negative while it discharges
  charge_share: {offset: 2, scale: 0.001}

digital:
  drive_enable_bits: [] # the MCU's outputs that power the drives, by the wiring diagram
  release_after_s: 1 # they stay set this long after a stop, so that the drives can brake
