"""Policies on a learned RDP, and how far to trust them."""
