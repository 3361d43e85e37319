"""The stages of the workflow. Each hands a job's settings and files to the code below."""
