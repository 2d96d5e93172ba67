"""A study: contests repeated over several students and budgets, with one set of environments for each project."""
