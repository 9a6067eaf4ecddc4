"""Reading boards: decide first, then read. `files.py` is the pipeline.

source → sniff → plan → containers → frames → cells and own_rules → batches
"""
