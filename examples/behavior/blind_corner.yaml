displayName: A building hides cross traffic

world:
  trackId: track.intersection.v1
  params: {intersection.control: none, intersection.speed_limit_mps: 13.9}
  boxes:
    - {position: [-21, 0, -21], size: [30, 9, 30], texture: brick}

perception:
  range_m: 80
  occlusion: true
  position_noise_m: 0.2
  speed_noise_mps: 0.3
  yaw_noise_deg: 2

scenario:
  rsu_list:
    - {id: 1, position: [6, 6], behavior_services: [shared_perception]}
  single_cav_list:
    - {id: 1, from: south, to: north, behavior_services: {shared_perception: {}}}
    - {id: 2, from: west, to: east}  # it sends nothing, and gives way to nobody
