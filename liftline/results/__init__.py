"""What a posterior says, in business units."""
