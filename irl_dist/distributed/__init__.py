"""The only importer of Ray: the connection, ingest tasks, region actors and the reducer."""
