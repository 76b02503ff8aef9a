"""What does this pull request change, and who is hurt by it?"""
