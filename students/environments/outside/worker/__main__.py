"""Starts a worker. The folder is loaded as a package, and kept off the path, where `hud.py` would hide HUD."""

import sys
from pathlib import Path

if __name__ == "__main__":
    folder = Path(__file__).resolve().parent
    sys.path[:] = [entry for entry in sys.path if Path(entry).resolve() != folder]
    package = sys.modules["teachback_worker"] = type(sys)("teachback_worker")
    package.__path__ = [str(folder)]
    from teachback_worker.serve import main

    control, framework, preload = sys.argv[1:]
    del sys.argv[1:]  # the user's code may read its command line
    main(int(control), framework, preload)
