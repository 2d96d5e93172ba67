"""Calibration: contests between copies of one environment, whose right order is known from their planted flaws."""
