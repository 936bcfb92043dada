-- The interrupt whose arguments hold this step's draft, which is then left out of `changes`.
ALTER TABLE checkpoints ADD COLUMN draft_id BLOB;

-- In the order in which they are read, or the planner reads every sender's along precedents_in_order.
DROP INDEX precedents_by_sender;
CREATE INDEX precedents_by_sender ON precedents (mailbox_id, sender, at, id);

-- With no statistics, the planner takes any value of an indexed column to have ten rows, and so reads a whole view,
-- status or mailbox to find one thread. These fixed figures say that such a value has very many. Each line gives the
-- rows of the table, and then those that share a value of the first column, of the first two, and so on.
-- Dropping an index drops its line.
ANALYZE sqlite_schema;
INSERT INTO sqlite_stat1 (tbl, idx, stat) VALUES
    ('inbox', 'inbox_in_order', '1000000 20000 1'),
    ('threads', 'threads_by_status', '1000000 250000 1'),
    ('served_threads', 'served_threads_by_status', '1000000 250000 1 1'),
    ('audit_events', 'audit_log_by_mailbox', '1000000 250000 1'),
    ('audit_events', 'audit_log_by_event', '1000000 5000 1');
