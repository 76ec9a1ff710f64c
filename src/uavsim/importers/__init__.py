"""Reading Gazebo worlds, robot descriptions and meshes. The libraries are the extra `import`."""
