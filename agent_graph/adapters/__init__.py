"""What runs outside the process or touches the user's files: dbt, Git, GitHub and HTTP.

Takes paths and addresses, and gives plain values for the guards. A failure is one line with its
remedy, and no file of the user's is overwritten unasked.
"""
