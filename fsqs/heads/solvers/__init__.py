"""The numerical routines that heads share."""
