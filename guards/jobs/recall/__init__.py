"""Questions about an earlier result, and about Warrant itself.

Takes a stored report and gives it back from one angle. It judges nothing anew, so its answer is
never worded as a verdict of its own.
"""
