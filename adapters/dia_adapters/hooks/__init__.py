"""What hosts that report through hooks share."""
