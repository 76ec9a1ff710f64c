# A camera's picture, top row first.
int64 number  # rises for as long as the runtime runs
int64 tick
int64 width
int64 height
string format # RGB24, RGBA32, JPEG, DEPTH32F, LABEL8 or INSTANCE32
uint8[] data
CameraView[<=1] view # with camera.info
