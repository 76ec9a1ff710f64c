PlanarState state
bool pose_valid
bool heading_valid
Twist2D[<=1] wheel_twist_in_body
ChassisFeedback chassis
EstimatorDiagnostics diagnostics
bool has_scanner
RangeScan[<=1] scan # passed on from its sensors
