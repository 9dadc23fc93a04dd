-- Who was alone on a list when it was first read, and so owns that platform or profile. Empty for nobody.
CREATE TABLE first_owners (place TEXT PRIMARY KEY, account TEXT NOT NULL);

-- Guests see a skill of the owner's only once it is shared. Until now, sharing made a guest's skill the owner's.
ALTER TABLE skill_standings ADD COLUMN shared INTEGER NOT NULL DEFAULT 0;
UPDATE skill_standings SET shared = 1 WHERE person = '' AND (
    SELECT person FROM skill_revisions LEFT JOIN episodes ON episodes.id = episode_id
    WHERE skill = skill_standings.skill AND action = 'create' ORDER BY number DESC LIMIT 1
) != '';

-- A group's session holds what everyone's tools returned, so it cannot stay with the guest who happened to begin it.
UPDATE sessions SET person = '' WHERE person != ''
    AND EXISTS (SELECT 1 FROM episodes WHERE session_id = sessions.id AND episodes.person != sessions.person);

-- In each chat a guest has a session of their own, under the chat's name, a space and their account.
UPDATE gateway_rooms SET room = room || ' ' || (SELECT person FROM sessions WHERE id = session_id),
    model = '', provider = '', reasoning_effort = ''
    WHERE session_id IN (SELECT id FROM sessions WHERE person != '');

-- The newest message from the chat's other sessions that this one has been told of.
ALTER TABLE gateway_rooms ADD COLUMN heard_through INTEGER NOT NULL DEFAULT 0;
