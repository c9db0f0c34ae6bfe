"""One run as data, which the page's player draws. `data` has the form, and `reader` fills it from a trace."""
