int64 head # 0 off, 1 low beam, 2 high beam
int64 turn # 0 off, 1 left, 2 right, 3 both
bool brake
bool reverse
bool fog
