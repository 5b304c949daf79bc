"""The child process: its main loop, its tasks, and the values that travel to and from it. All positions are LPS."""
