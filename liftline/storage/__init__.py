"""What Liftline keeps, in a folder or on S3, and how it is changed safely."""
