# Flat quadrilaterals, as little-endian float32, 18 a face: x, y and z of four corners in metres;
# red, green and blue; then cycle_ticks (0 if it always shows), on_tick and on_ticks.
# An imported triangle has on_ticks -1, and is seen from both sides.
uint8[] faces
