"""The GitHub Action's steps: `install`, then `judge`, then `finish`."""
