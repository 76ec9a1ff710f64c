# What nav2.launch.py changes in the nav2_params.yaml that comes with your Nav2.

every_robot:
  amcl:
    ros__parameters:
      map_topic: /uavsim/map
      set_initial_pose: true
  map_server:
    ros__parameters:
      yaml_filename: "" # the simulator publishes the map
  bt_navigator:
    ros__parameters:
      default_server_timeout: 500 # ms; with the usual 20, a busy computer aborts goals
  local_costmap:
    local_costmap:
      ros__parameters:
        robot_radius: 0.17 # a KS0223's corners are 0.146 m from its middle
        voxel_layer:
          scan: {inf_is_valid: true} # a beam without a return clears cells
  global_costmap:
    global_costmap:
      ros__parameters:
        robot_radius: 0.17
        static_layer: {map_topic: /uavsim/map}
        obstacle_layer:
          scan: {inf_is_valid: true}
  collision_monitor:
    ros__parameters:
      scan: {min_height: 0.0} # the usual 0.15 m is above a KS0223's lidar

# Each agent that navigates, by its ROS name. It starts at x east, y north, and yaw from east.
robots:
  robot1:
    amcl:
      ros__parameters:
        initial_pose: {x: 0.0, y: 0.0, yaw: 0.0}
  robot2:
    amcl:
      ros__parameters:
        initial_pose: {x: 4.5, y: 0.0, yaw: 1.5708}
