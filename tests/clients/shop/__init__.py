"""A shop on Django, which knows nothing of idmill and retries nothing. `__main__` runs it."""
