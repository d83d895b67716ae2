SELECT EXISTS (SELECT FROM store.archive WHERE cutoff = $1)
