SELECT * FROM store.read_positions(of_group => $1)
