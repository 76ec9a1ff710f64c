ServiceConfig[] base_services # of every vehicle
CavConfig[] cavs
RsuConfig[] rsus
AttackConfig[] attacks
Settings params
