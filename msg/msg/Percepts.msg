# The bulky readings, of those sensors that are fitted.
Frame[<=1] frame
Frame[<=1] depth
Frame[<=1] segmentation
Scan[<=1] scan
MemberSensors[<=1] member
Frame[<=1] instances
