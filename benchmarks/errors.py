"""The failure that the benchmark reports without a traceback."""


class BenchmarkError(Exception):
    pass
