"""What a head is, and how one is named, loaded and checked."""
