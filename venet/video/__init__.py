"""Decoding media, and finding its scenes and keyframes."""
