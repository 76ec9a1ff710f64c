<?xml version="1.0"?>
<!-- A round differential robot with a lidar and a camera, described as for Gazebo. -->
<robot name="rover" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:property name="wheel_radius" value="0.05"/>

  <xacro:macro name="cylinder" params="radius length rgb xyz:='0 0 0' rpy:='0 0 0'">
    <visual>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <geometry><cylinder radius="${radius}" length="${length}"/></geometry>
      <material name="${rgb}"><color rgba="${rgb} 1"/></material>
    </visual>
    <collision>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <geometry><cylinder radius="${radius}" length="${length}"/></geometry>
    </collision>
  </xacro:macro>

  <xacro:macro name="fixed" params="parent child xyz">
    <joint name="${child}_joint" type="fixed">
      <parent link="${parent}"/><child link="${child}"/><origin xyz="${xyz}"/>
    </joint>
  </xacro:macro>

  <xacro:macro name="wheel" params="side left">
    <link name="${side}_wheel">
      <xacro:cylinder radius="${wheel_radius}" length="0.03" rgb="0.1 0.1 0.1" rpy="${pi / 2} 0 0"/>
    </link>
    <joint name="${side}_wheel_joint" type="continuous">
      <parent link="base_link"/><child link="${side}_wheel"/>
      <origin xyz="0 ${left} 0"/><axis xyz="0 1 0"/>
    </joint>
  </xacro:macro>

  <link name="base_footprint"/>
  <link name="base_link">
    <xacro:cylinder radius="0.18" length="0.1" rgb="0.95 0.55 0.1" xyz="0 0 0.04"/>
  </link>
  <link name="laser"><xacro:cylinder radius="0.04" length="0.06" rgb="0.15 0.15 0.2"/></link>
  <link name="camera_link"/>
  <xacro:fixed parent="base_footprint" child="base_link" xyz="0 0 ${wheel_radius}"/>
  <xacro:fixed parent="base_link" child="laser" xyz="0.05 0 0.12"/>
  <xacro:fixed parent="base_link" child="camera_link" xyz="0.18 0 0.07"/>
  <xacro:wheel side="left" left="0.14"/>
  <xacro:wheel side="right" left="-0.14"/>

  <gazebo>
    <plugin filename="gz-sim-diff-drive-system" name="gz::sim::systems::DiffDrive">
      <left_joint>left_wheel_joint</left_joint>
      <right_joint>right_wheel_joint</right_joint>
      <child_frame_id>base_footprint</child_frame_id>
      <max_linear_velocity>0.5</max_linear_velocity>
      <max_linear_acceleration>1.5</max_linear_acceleration>
    </plugin>
  </gazebo>

  <gazebo reference="laser">
    <sensor name="lidar" type="gpu_lidar">
      <update_rate>10</update_rate>
      <lidar>
        <scan>
          <horizontal>
            <samples>360</samples><min_angle>-3.1329</min_angle><max_angle>3.1329</max_angle>
          </horizontal>
        </scan>
        <range><min>0.1</min><max>12</max></range>
        <noise><type>gaussian</type><stddev>0.01</stddev></noise>
      </lidar>
    </sensor>
  </gazebo>

  <gazebo reference="camera_link">
    <sensor name="camera" type="camera">
      <update_rate>10</update_rate>
      <camera>
        <horizontal_fov>1.3</horizontal_fov>
        <image><width>320</width><height>240</height></image>
      </camera>
    </sensor>
  </gazebo>
</robot>
