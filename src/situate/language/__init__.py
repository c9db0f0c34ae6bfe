"""The front end for `.scn` files: text in, a checked specification out."""
