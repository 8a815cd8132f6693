"""One module a kind of summary. Each has `summarize`, which gives the arrays that tables later merge."""
