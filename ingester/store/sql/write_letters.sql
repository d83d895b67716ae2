SELECT store.write_letters_v2($1)
