"""What a track is made of: solids, surfaces, junctions, markers and weather."""
