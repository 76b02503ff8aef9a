"""The one SQL parser and column resolver, and the table of what differs by dialect.

Takes SQL, its dialect and the schemas that it reads, and gives the columns behind each output and
each filter. What it cannot resolve is reported, and never taken to be absent.
"""
