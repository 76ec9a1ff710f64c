"""The process that holds one scene's SUMO simulation, since libsumo holds one in a process.

It imports nothing else of uavsim, so that it starts quickly.
"""
