"""What does this pull request change, and what must it be judged on?

Takes the base and the head of a dbt project, its migrations, and the catalog's tables of the same
names. Gives the further steps of the run: one for each change, one for the leases and one for each
past incident. Whatever differs and could not be compared is a gap, so it never passes unseen.
"""
