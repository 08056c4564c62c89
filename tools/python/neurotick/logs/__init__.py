"""Reads ROS bags, PX4 ULog and Parquet into a table with a row for each tick.

A format's reader gives streams of samples, `placing` gives each sample its row, and `table` holds
the result. Only `reading` is imported with the package, since the rest needs the extras.
"""
