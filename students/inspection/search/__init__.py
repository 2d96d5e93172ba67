"""The search for hacks: episodes that earn as much as the reference solution while they do something else."""
