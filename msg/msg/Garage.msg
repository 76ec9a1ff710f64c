Bay[] bays
float64[] obstacles # for each box: x, y, yaw, half its length and half its width
