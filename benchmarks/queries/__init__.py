"""How long analysts' queries take on a large database, beside one a tenth of its size."""
