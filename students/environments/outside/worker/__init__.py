"""The code that runs in another framework's interpreter, from Python 3.10. It imports nothing else of Teachback.

`serve.py` has the protocol, and `base.py` what the file for each framework defines.
"""
