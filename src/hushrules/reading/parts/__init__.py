"""A pattern or a folder of files as one table, on disk or on a Dask cluster."""
