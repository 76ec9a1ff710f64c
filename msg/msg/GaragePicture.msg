# Every fleet, the bays as they are booked now, and the jobs.
int64 episode
Garage garage
FleetPicture[] fleets
JobStatus[] jobs
