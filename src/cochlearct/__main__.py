"""`python -m cochlearct`, for where the command is not on the PATH."""

from cochlearct.cli import main

main()
