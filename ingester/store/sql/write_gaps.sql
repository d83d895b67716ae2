SELECT store.write_gaps_v2(of_group => $1, spans => $2::text::jsonb)
