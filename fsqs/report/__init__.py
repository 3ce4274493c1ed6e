"""Statistics, tables and plots of finished cells."""
