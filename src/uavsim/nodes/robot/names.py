"""What `robot_link` and the autopilot of a real KS0223 agree on. Topics are under the agent."""

CMD_VEL, AUTOPILOT_CMD_VEL = "cmd_vel", "autopilot/cmd_vel"
IMAGE, TELEMETRY, DISABLED_BY = "camera/front/image_raw", "telemetry", "disabled_by"
