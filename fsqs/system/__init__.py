"""What any program needs: atomic writes, digests, hardware, locations, progress and settings."""
