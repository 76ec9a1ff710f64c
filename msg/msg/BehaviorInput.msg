int64 episode
int64 tick
Sighting[] sightings
