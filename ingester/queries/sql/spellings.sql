SELECT namespace, name, evidence, rule FROM lineage.spellings($1, $2) LIMIT $3
