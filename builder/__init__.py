"""The application: authoring, runs, the store, the browser app and the command line."""

import students.training.methods  # noqa: F401  # it hands its methods to the Train block
