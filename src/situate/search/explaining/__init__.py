"""`situate explain`: which factors go with a failure, and how sure that is."""
