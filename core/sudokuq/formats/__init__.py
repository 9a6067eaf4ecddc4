"""Reading boards: bytes are decoded, a layout is detected, and its reader yields batches."""
