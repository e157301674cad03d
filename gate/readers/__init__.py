"""Files in, runs out. `load.load_run` is the way in; `formats` lists the readers."""
