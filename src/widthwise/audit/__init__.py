"""From a figure back to the files and settings that made it."""
