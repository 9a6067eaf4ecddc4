"""What makes a board valid: tables of units, and the bitmask kernel that walks them."""
