"""Road files, or arrays of coordinates, as a directed network with its turns and regions."""
