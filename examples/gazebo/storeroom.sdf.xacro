<?xml version="1.0"?>
<!-- A room of 8 by 6 m with racks, crates and a table that the rover fits under. -->
<sdf version="1.9" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:macro name="box" params="name size at rgb">
    <link name="${name}">
      <pose>${at} 0 0 0</pose>
      <visual name="visual">
        <geometry><box><size>${size}</size></box></geometry>
        <material><diffuse>${rgb} 1</diffuse></material>
      </visual>
      <collision name="collision"><geometry><box><size>${size}</size></box></geometry></collision>
    </link>
  </xacro:macro>

  <xacro:macro name="legs" params="x y height rgb">
    <xacro:box name="leg_1" size="0.06 0.06 ${height}" at="${x} ${y} ${height / 2}" rgb="${rgb}"/>
    <xacro:box name="leg_2" size="0.06 0.06 ${height}" at="${x} ${-y} ${height / 2}" rgb="${rgb}"/>
    <xacro:box name="leg_3" size="0.06 0.06 ${height}" at="${-x} ${y} ${height / 2}" rgb="${rgb}"/>
    <xacro:box name="leg_4" size="0.06 0.06 ${height}" at="${-x} ${-y} ${height / 2}" rgb="${rgb}"/>
  </xacro:macro>

  <xacro:macro name="rack" params="name pose">
    <model name="${name}">
      <static>true</static>
      <pose>${pose}</pose>
      <xacro:legs x="1.0" y="0.3" height="1.6" rgb="0.15 0.3 0.65"/>
      <xacro:box name="low" size="2 0.6 0.2" at="0 0 0.15" rgb="0.85 0.45 0.15"/>
      <xacro:box name="high" size="2 0.6 0.05" at="0 0 1" rgb="0.85 0.45 0.15"/>
      <xacro:box name="carton" size="0.7 0.5 0.45" at="-0.4 0 0.475" rgb="0.72 0.58 0.4"/>
      <xacro:box name="parcel" size="0.5 0.4 0.35" at="0.5 0 1.2" rgb="0.72 0.58 0.4"/>
    </model>
  </xacro:macro>

  <world name="storeroom">
    <include><uri>model://ground_plane</uri></include>
    <model name="walls">
      <static>true</static>
      <xacro:box name="north" size="8.1 0.1 2" at="2 3 1" rgb="0.9 0.9 0.85"/>
      <xacro:box name="south" size="8.1 0.1 2" at="2 -3 1" rgb="0.9 0.9 0.85"/>
      <xacro:box name="east" size="0.1 6 2" at="6 0 1" rgb="0.9 0.9 0.85"/>
      <xacro:box name="west" size="0.1 6 2" at="-2 0 1" rgb="0.9 0.9 0.85"/>
    </model>
    <model name="table">
      <static>true</static>
      <pose>1.8 0 0 0 0 0</pose>
      <xacro:legs x="0.4" y="0.8" height="0.7" rgb="0.3 0.3 0.32"/>
      <xacro:box name="top" size="1 1.8 0.04" at="0 0 0.72" rgb="0.6 0.42 0.25"/>
    </model>
    <model name="crate">
      <static>true</static>
      <pose>3.9 0.2 0 0 0 0.4</pose>
      <xacro:box name="body" size="0.7 0.7 0.6" at="0 0 0.3" rgb="0.3 0.55 0.35"/>
    </model>
    <xacro:rack name="north_rack" pose="3.5 2.5 0 0 0 0"/>
    <xacro:rack name="south_rack" pose="2.5 -2.5 0 0 0 0"/>
    <xacro:rack name="east_rack" pose="5.55 -1.2 0 0 0 ${pi / 2}"/>
  </world>
</sdf>
