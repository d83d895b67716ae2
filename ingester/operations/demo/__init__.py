"""What `ingester demo` needs besides the pipeline: a sample, a worker to run, and a summary to show."""
