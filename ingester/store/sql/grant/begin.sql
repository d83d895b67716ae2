-- One grant at a time, since each judges by what the others have left.
LOCK store.reader_limits IN SHARE ROW EXCLUSIVE MODE;
-- Readers queue behind a view that waits to be altered.
SET LOCAL lock_timeout = '500ms';
