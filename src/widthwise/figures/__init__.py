"""One module a figure. Figures read tables, never posteriors."""
