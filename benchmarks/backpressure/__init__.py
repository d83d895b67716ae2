"""A worker's peak memory under backlogs that could fill it: python -m benchmarks.backpressure"""
