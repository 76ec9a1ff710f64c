string id
Pose2D pose_in_world # a car stands along its heading, either way round
bool occupied
