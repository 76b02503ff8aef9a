"""Does the changed service still take the same business path?"""
