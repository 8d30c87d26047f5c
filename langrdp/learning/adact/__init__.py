"""AdaCT-H, exactly as published."""
