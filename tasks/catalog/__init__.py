"""A snapshot's videos, exercises and labels in memory."""
