"""One module for each framework. An export holds a copy of one as its `env.py`; Teachback imports none."""
