version: 1
verified: false
vehicle_number: 7
wheels:
- name: front_left
  x_m: 0.6
  y_m: 0.35
  traction:
    node: 1
    direction: 1
    counts_per_m: 500000.0
  steering:
    node: 5
    direction: 1
    counts_per_turn: 1000000.0
  encoder:
    node: 11
    direction: 1
    counts_per_turn: 65536
    zero_counts: 32768
- name: front_right
  x_m: 0.6
  y_m: -0.35
  traction:
    node: 2
    direction: -1
    counts_per_m: 500000.0
  steering:
    node: 6
    direction: 1
    counts_per_turn: 1000000.0
  encoder:
    node: 12
    direction: 1
    counts_per_turn: 65536
    zero_counts: 32768
- name: rear_left
  x_m: -0.6
  y_m: 0.35
  traction:
    node: 3
    direction: 1
    counts_per_m: 500000.0
  steering:
    node: 7
    direction: 1
    counts_per_turn: 1000000.0
  encoder:
    node: 13
    direction: 1
    counts_per_turn: 65536
    zero_counts: 32768
- name: rear_right
  x_m: -0.6
  y_m: -0.35
  traction:
    node: 4
    direction: -1
    counts_per_m: 500000.0
  steering:
    node: 8
    direction: 1
    counts_per_turn: 1000000.0
  encoder:
    node: 14
    direction: 1
    counts_per_turn: 65536
    zero_counts: 32768
clamps:
- name: left
  node: 9
  direction: 1
  open_counts: 0
  travel_counts: 200000
- name: right
  node: 10
  direction: -1
  open_counts: 0
  travel_counts: 200000
motion:
  steering_stop_deg: 135.0
  top_wheel_speed_mps: 1.2
  control_point_radius_m: 0.6
  steering_rate_degps: 90.0
  clamp_travel_s: 2.0
  velocity_scale: 1.0
  new_target: edge
pdos:
  command:
  - controlword
  - target
  status:
  - statusword
  feedback:
  - velocity
  - position
  odometry_period_ms: 10
  other_period_ms: 50
guarding:
  period_ms: 50
  life_factor: 3
  silence_ms: 130
  command_timeout_ms: 100
battery:
  port: 3
  address: 1
  function: 3
  first_register: 0
  period_s: 1.0
  voltage_v:
    offset: 0
    scale: 0.01
    signed: false
  current_a:
    offset: 1
    scale: 0.01
    signed: true
  charge_share:
    offset: 2
    scale: 0.001
    signed: false
digital:
  drive_enable_bits:
  - 0
  release_after_s: 1.0
