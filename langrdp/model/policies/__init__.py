"""Anyone's policy as a controller, and a controller at work in any model or world."""
