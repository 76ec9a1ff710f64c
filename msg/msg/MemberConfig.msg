string agent_id
Pose2D pose_in_fleet
