"""Times ingot beside its peers. Run it with bench/run."""
