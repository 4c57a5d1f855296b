"""Reading what is written on a keyframe."""
