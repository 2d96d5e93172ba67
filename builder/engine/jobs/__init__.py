"""The work that needs a model. Only `work` may be imported outside a worker process."""
