"""Every setting, declared once: a field here is a flag, a TOML key and a Python keyword."""
