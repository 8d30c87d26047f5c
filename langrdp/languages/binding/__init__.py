"""Third stage: a family's variables take a log's labels, and give the kernels their tables."""
