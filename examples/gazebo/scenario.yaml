world:
  sdf: storeroom.sdf.xacro
vehicle:
  urdf: rover.urdf.xacro
