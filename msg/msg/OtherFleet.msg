# A fleet beside the first, whose parameters and jobs it shares.
string name
MemberConfig[] members
Pose2D start_in_world
MissionStep[] mission
