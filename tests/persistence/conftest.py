# The script there wrote the files with release 0.1.0, and is kept as it was.
collect_ignore = ["version1"]
