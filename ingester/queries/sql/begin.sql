SELECT set_config('statement_timeout', $1, true), set_config('jit', 'off', true)
