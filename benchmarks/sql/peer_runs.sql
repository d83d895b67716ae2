SELECT id FROM run UNION SELECT id FROM operation
