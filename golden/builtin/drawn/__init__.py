"""Generated benchmarks for the templates other than the order desk, each with its template's tools."""
