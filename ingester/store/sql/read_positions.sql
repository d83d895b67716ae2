SELECT * FROM store.read_positions_v2(of_group => $1)
