"""What a run leaves behind: signed records, and the writes that a person may approve.

Takes a judgement, and gives plans and statements that are bound to it by digest. It writes nothing.
"""
