"""Poses, twists, angles and changes of frame. SI units and REP 103 unless a name says otherwise."""
