# A whole scene: gzipped JSON that only uavsim needs to read.
uint8[] data
