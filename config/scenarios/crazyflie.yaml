# Include this file to fly a Crazyflie in any scenario. The mass is the bare aircraft's. The other
# figures are those of RotorPy 3.0's crazyflie_params.py.
displayName: Crazyflie
description: A 27 g quadrotor, free for you to fly.

vehicle:
  vehicleId: vehicle.quadrotor.v1
  params:
    airframe:
      mass_kg: 0.027
      arm_m: 0.043
      inertia_xx_kgm2: 1.43e-5
      inertia_yy_kgm2: 1.43e-5
      inertia_zz_kgm2: 2.89e-5
      linear_drag_kgps: 0
      square_drag_kgpm: 0
      spin_damping_per_s: 0
    rotor:
      max_thrust_n: 0.14375
      torque_ratio_m: 0.0339
      lag_s: 0.072
      lag_on_speed: true
      edgewise_drag_kgps: 0.00256265
      axial_drag_kgps: 0.00188825
