-- The interrupt whose arguments hold this step's draft, which is then left out of `changes`.
ALTER TABLE checkpoints ADD COLUMN draft_id UUID;
