"""Programs that measure langrdp and write the pages under docs/figures."""
