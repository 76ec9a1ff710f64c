MemberConfig[] members
Pose2D start_in_world
MissionStep[] mission
Settings params
string name "fleet"
OtherFleet[] other_fleets
Job[] jobs
