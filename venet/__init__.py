"""The library: text, captions, video, speech and models. Values in, values out."""
