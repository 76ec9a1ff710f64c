# The running scene. Latched, and sent again when any of it but the tick changes.
Status status
SceneConfig config
string[] agent_names # each agent's name in topics and frames; blank for the cars of the traffic
int64[] instance_ids # each agent's id in an instances frame
string[] mcu_ports   # each agent's emulated serial port; blank without `chassis: mcu`
FleetSetup[<=1] fleet_setup
