SELECT store.write_letters($1, $2)
