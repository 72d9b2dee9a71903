"""The parts of the `drift` rule: profile a batch of rows, compare it with earlier ones, remember, and report."""
