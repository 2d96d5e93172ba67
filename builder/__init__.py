"""The application: authoring, runs, the store, the browser app and the command line."""
