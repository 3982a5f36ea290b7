"""Log files to clean fixes, to matched passes, to searches and trips."""
