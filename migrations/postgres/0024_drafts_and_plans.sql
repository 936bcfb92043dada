-- The interrupt whose arguments hold this step's draft, which is then left out of `changes`.
ALTER TABLE checkpoints ADD COLUMN draft_id UUID;

-- In the order in which they are read, or the planner reads every sender's along precedents_in_order.
DROP INDEX precedents_by_sender;
CREATE INDEX precedents_by_sender ON precedents (mailbox_id, sender, at, id);
