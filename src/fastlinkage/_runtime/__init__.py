"""What one call may use of the machine.

A `Job` holds the call's threads, memory budget and progress bar. Work is split into tasks by its
size, never by the thread count, so the threads cannot change a result.
"""
