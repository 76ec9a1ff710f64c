MemberConfig[] members
Pose2D start_in_world
MissionStep[] mission
Settings params
