"""Whether the inputs can be believed, before anything is fitted to them."""
