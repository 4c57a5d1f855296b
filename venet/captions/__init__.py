"""Reading caption files and transcripts into timed cues."""
