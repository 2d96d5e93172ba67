"""What every package needs: errors, files, tables and optional dependencies."""
