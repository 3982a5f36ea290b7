"""A road network traced from the fixes, for a city with no map."""
