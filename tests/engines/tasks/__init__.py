"""One module for each task. Its `run(options)` says whether the task passed."""
