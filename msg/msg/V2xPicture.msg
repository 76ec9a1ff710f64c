# The behavior layer at one tick. The episode is 0 if the scene has no services.
int64 episode
int64 tick
V2xNode[] nodes
Sighting[] sightings
ReservedPath[] reservations
V2xLink[] links
ServiceState[] states # of one node
AttackStatus[] attacks
Values messages       # how many were sent, delivered, lost and so on
Values counts         # what the services counted
DetectionScore[] detection
