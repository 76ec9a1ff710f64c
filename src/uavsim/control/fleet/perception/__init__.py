"""What a fleet makes of its scans: obstacles, tyres and the bumpers beyond them."""
