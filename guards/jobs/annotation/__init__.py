"""Tag or describe a table or a column, give it an owner, or deprecate it.

Takes one such request and the table as the catalog has it, and proposes the one write. Nothing is
proposed that is already so, or that could pass for one of Warrant's own marks.
"""
