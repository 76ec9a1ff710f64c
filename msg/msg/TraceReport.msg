CommandTrace[] traces
bool coasting # whether one of the vehicles is on its way to a halt in a playing world
