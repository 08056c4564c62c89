"""What the benchmarks and tests compare against."""
