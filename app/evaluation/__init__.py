"""Run the experiments on a store, and report them as tables and plots."""
