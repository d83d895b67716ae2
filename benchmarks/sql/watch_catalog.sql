-- Notes how long each batch's row was queued. The trigger is deferred, so it fires as the pass commits.
CREATE UNLOGGED TABLE public.catalog_delays (id bigint, seconds float8, runs integer);
CREATE FUNCTION public.note_delay() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO public.catalog_delays VALUES (OLD.id, extract(epoch FROM clock_timestamp() - OLD.queued_at), cardinality(OLD.run_ids));
    RETURN NULL;
END $$;
CREATE CONSTRAINT TRIGGER note_delay AFTER DELETE ON store.queue INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION public.note_delay();
