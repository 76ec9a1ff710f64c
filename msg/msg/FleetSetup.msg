# What the fleets are told before they start.
Garage garage
RobotShape[] shapes # of every member, fleet by fleet
