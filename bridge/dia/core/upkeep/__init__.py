"""What spans mail and work: adoption, recovery and cleaning up."""
