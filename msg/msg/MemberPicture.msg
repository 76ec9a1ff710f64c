string agent_id
Pose2D pose_in_fleet
MemberState[<=1] state # the last that the coordinator heard
