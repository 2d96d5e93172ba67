"""The benchmarks that Teachback knows by name."""
