"""How an episode becomes tokens: chat templates, call formats and the constraint."""
