"""From files, frames and lists to chunks of raw cells. A new format joins `files.FORMATS`."""
