/**
 * The fleet's database. A member's role has no right to any table: it can only call the three functions at the end,
 * which act for `session_user`. Every change to the budget first locks the one `fleet` row, which makes reserving atomic.
 */

/**
 * Format 1 cuts a transaction's id to the length of a hash in hex, and format 2 has room for Solana's. A member of 0.1.0 works
 * only with format 1, so a fleet stays that until its policy enables Solana, which such a member could not read anyway.
 */
export const FLEET_FORMATS = { first: 1, withSolana: 2 };

export function isKnownFormat(format: number | undefined): boolean {
  return Object.values(FLEET_FORMATS).some((known) => known === format);
}

export const MEMBER_FUNCTIONS = "purser.state(), purser.reserve(jsonb, bigint, boolean), purser.report(jsonb)";

const TABLES = `
CREATE SCHEMA purser;

CREATE TABLE purser.fleet (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  format integer NOT NULL,
  policy text NOT NULL,
  -- The policy's caps in micro-dollars, so that the database enforces them without reading the policy.
  limits jsonb NOT NULL,
  version bigint NOT NULL DEFAULT 1,
  paused boolean NOT NULL DEFAULT false,
  last_day date
);

CREATE TABLE purser.members (name text PRIMARY KEY, role name UNIQUE, added_at timestamptz NOT NULL DEFAULT now());

CREATE TABLE purser.reservations (
  member text NOT NULL,
  id uuid NOT NULL,
  state text NOT NULL CHECK (state IN ('held', 'settled', 'lapsed', 'released')),
  test boolean NOT NULL,
  day date NOT NULL,
  host text NOT NULL,
  pay_to text,
  mandate text,
  amount bigint NOT NULL CHECK (amount >= 0),
  counted bigint NOT NULL CHECK (counted BETWEEN 0 AND amount),
  moved_at timestamptz NOT NULL,
  -- What the admin needs to find the payment on the chain.
  authorization_terms jsonb,
  tx_hash text,
  PRIMARY KEY (member, id)
);
CREATE INDEX ON purser.reservations (test, moved_at) INCLUDE (counted, pay_to, mandate) WHERE counted > 0;
CREATE INDEX ON purser.reservations (day);
CREATE INDEX ON purser.reservations (moved_at) WHERE state = 'held';

-- An intent has several payments if the owner approved a repeat, and is taken while any of them counts.
CREATE TABLE purser.intents (hash text, member text, id uuid, PRIMARY KEY (hash, member, id));

CREATE TABLE purser.totals (test boolean, scope text, amount bigint NOT NULL, PRIMARY KEY (test, scope)) WITH (fillfactor = 50);

-- The same by the hour of moved_at, so that a rolling window reads sums and not rows.
CREATE TABLE purser.hourly (test boolean, scope text, hour timestamptz, amount bigint NOT NULL, PRIMARY KEY (test, scope, hour)) WITH (fillfactor = 50);
`;

/**
 * What each version of Purser brings up to date in a fleet that exists. It changes no stored row and no function's
 * arguments, so members of different versions work side by side.
 */
export const FLEET_FUNCTIONS = `
CREATE INDEX IF NOT EXISTS intents_by_payment ON purser.intents (member, id);

CREATE OR REPLACE FUNCTION purser.hour_of(moment timestamptz) RETURNS timestamptz LANGUAGE sql STABLE AS $$ SELECT date_trunc('hour', moment, 'UTC') $$;

CREATE OR REPLACE FUNCTION purser.add_to_hours(r purser.reservations, change bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO purser.hourly AS h
    SELECT r.test, scope, purser.hour_of(r.moved_at), change FROM unnest(ARRAY['all', 'payee ' || r.pay_to, 'mandate ' || r.mandate]) AS scope WHERE scope IS NOT NULL
    ON CONFLICT (test, scope, hour) DO UPDATE SET amount = h.amount + excluded.amount;
END $$;

CREATE OR REPLACE FUNCTION purser.me() RETURNS text LANGUAGE plpgsql STABLE AS $$
DECLARE found_name text := (SELECT name FROM purser.members WHERE role = session_user);
BEGIN
  IF found_name IS NULL THEN RAISE insufficient_privilege USING MESSAGE = 'this role is not a member of the fleet'; END IF;
  RETURN found_name;
END $$;

CREATE OR REPLACE FUNCTION purser.today(last_day date) RETURNS date LANGUAGE sql AS
  $$ SELECT greatest((clock_timestamp() AT TIME ZONE 'UTC')::date, last_day) $$;

-- Dates are written by hand, since a member chooses its own DateStyle.
CREATE OR REPLACE FUNCTION purser.scope(day date, host text) RETURNS text LANGUAGE sql IMMUTABLE AS
  $$ SELECT concat_ws(' ', day - DATE '1970-01-01', host) $$;

CREATE OR REPLACE FUNCTION purser.total(of_test boolean, of_scope text) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN RETURN coalesce((SELECT amount FROM purser.totals WHERE test = of_test AND scope = of_scope), 0); END $$;

CREATE OR REPLACE FUNCTION purser.add_to_totals(of_test boolean, day date, host text, change bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
  INSERT INTO purser.totals AS t VALUES (of_test, 'all', change), (of_test, purser.scope(day, NULL), change), (of_test, purser.scope(day, host), change)
    ON CONFLICT (test, scope) DO UPDATE SET amount = t.amount + excluded.amount;
END $$;

-- The caller holds the fleet's lock.
CREATE OR REPLACE FUNCTION purser.set_state(of_member text, of_id uuid, new_state text, charged bigint, tx text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
  old purser.reservations;
  new purser.reservations;
  now_counted bigint;
BEGIN
  SELECT * INTO old FROM purser.reservations WHERE member = of_member AND id = of_id;
  IF NOT FOUND THEN
    -- A reservation whose commit was in doubt may still arrive. This row makes it arrive to nothing.
    IF new_state = 'released' THEN
      INSERT INTO purser.reservations (member, id, state, test, day, host, amount, counted, moved_at)
        VALUES (of_member, of_id, 'released', false, current_date, '', 0, 0, now());
    END IF;
    RETURN;
  END IF;
  now_counted := CASE new_state WHEN 'held' THEN old.amount WHEN 'settled' THEN least(coalesce(charged, old.amount), old.amount) ELSE 0 END;
  UPDATE purser.reservations
    SET state = new_state, counted = now_counted, tx_hash = left(tx, 88), moved_at = CASE new_state WHEN 'settled' THEN least(moved_at, now()) ELSE moved_at END
    WHERE member = of_member AND id = of_id RETURNING * INTO new;
  IF new.counted = old.counted AND purser.hour_of(new.moved_at) = purser.hour_of(old.moved_at) THEN RETURN; END IF;
  PERFORM purser.add_to_totals(old.test, old.day, old.host, new.counted - old.counted),
    purser.add_to_hours(old, -old.counted), purser.add_to_hours(new, new.counted);
END $$;

CREATE OR REPLACE FUNCTION purser.state() RETURNS jsonb LANGUAGE sql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
  SELECT jsonb_build_object('member', purser.me(), 'format', format, 'version', version, 'policy', policy, 'paused', paused,
    'real', purser.total(false, purser.scope(purser.today(last_day), NULL))::text,
    'test', purser.total(true, purser.scope(purser.today(last_day), NULL))::text)
  FROM purser.fleet
$$;

CREATE OR REPLACE FUNCTION purser.reserve(p jsonb, known_version bigint, dry boolean) RETURNS jsonb LANGUAGE plpgsql SECURITY DEFINER
SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  who text := purser.me();
  price bigint := p ->> 'price';
  is_test boolean := p ->> 'test';
  f record;
  on_day date;
  earlier text;
  used jsonb;
  rolling jsonb;
  since timestamptz;
  in_window bigint;
  made purser.reservations;
  fits boolean;
BEGIN
  SELECT limits, version, paused, last_day INTO f FROM purser.fleet FOR UPDATE;
  on_day := purser.today(f.last_day);
  SELECT state INTO earlier FROM purser.reservations WHERE member = who AND id = (p ->> 'id')::uuid;
  IF earlier IN ('released', 'lapsed') THEN RETURN '{"verdict": "ended"}'; END IF;
  IF f.paused THEN RETURN '{"verdict": "paused"}'; END IF;
  -- A member's own ledger knows when its earlier payment may be repeated. No other member can.
  IF EXISTS (SELECT FROM purser.intents i JOIN purser.reservations r USING (member, id)
             WHERE i.hash = p ->> 'intent' AND i.member <> who AND r.state IN ('held', 'settled')) THEN
    RETURN '{"verdict": "duplicate"}';
  END IF;
  IF earlier IS NULL THEN
    IF f.version <> known_version THEN RETURN '{"verdict": "stale"}'; END IF;
    used := jsonb_build_object('day', purser.total(is_test, purser.scope(on_day, NULL))::text,
      'host', purser.total(is_test, purser.scope(on_day, p ->> 'host'))::text, 'total', purser.total(is_test, 'all')::text, 'windows', '[]'::jsonb);
    fits := price > 0 AND price <= (f.limits ->> 'perCall')::bigint
      AND price + (used ->> 'day')::bigint <= (f.limits ->> 'day')::bigint
      AND price + (used ->> 'host')::bigint <= (f.limits ->> 'host')::bigint
      AND coalesce(price + (used ->> 'total')::bigint <= (f.limits ->> 'total')::bigint, true);
    -- A member can add a window, that of a signed mandate, and cannot take one away.
    FOR rolling IN SELECT * FROM jsonb_array_elements((f.limits -> 'windows') || coalesce(p -> 'windows', '[]')) LOOP
      CONTINUE WHEN rolling ? 'mandate' AND rolling ->> 'mandate' IS DISTINCT FROM p ->> 'mandate';
      since := clock_timestamp() - least((rolling ->> 'span')::bigint * interval '1 ms', interval '100 years');
      SELECT coalesce(sum(amount), 0) INTO in_window FROM purser.hourly WHERE test = is_test AND hour > since
        AND scope = CASE WHEN rolling ? 'perPayee' THEN 'payee ' || (p ->> 'payTo') WHEN rolling ? 'mandate' THEN 'mandate ' || (p ->> 'mandate') ELSE 'all' END;
      SELECT in_window + coalesce(sum(counted), 0) INTO in_window FROM purser.reservations
        WHERE counted > 0 AND test = is_test AND moved_at > since AND moved_at < purser.hour_of(since) + interval '1 hour'
          AND (NOT rolling ? 'perPayee' OR pay_to = p ->> 'payTo') AND (NOT rolling ? 'mandate' OR mandate = p ->> 'mandate');
      used := jsonb_insert(used, '{windows,0}', rolling || jsonb_build_object('used', in_window::text));
      fits := fits AND price + in_window <= (rolling ->> 'cap')::bigint;
    END LOOP;
    IF fits IS NOT TRUE THEN RETURN jsonb_build_object('verdict', 'over', 'used', used); END IF;
    IF dry THEN RETURN '{"verdict": "held"}'; END IF;

    INSERT INTO purser.reservations VALUES (who, (p ->> 'id')::uuid, 'held', is_test, on_day, p ->> 'host', p ->> 'payTo', p ->> 'mandate', price, price,
      clock_timestamp() + greatest((p ->> 'lifetime')::integer, 0) * interval '1 s', p -> 'terms', NULL) RETURNING * INTO made;
    PERFORM purser.add_to_totals(is_test, on_day, made.host, price), purser.add_to_hours(made, price);
    UPDATE purser.fleet SET last_day = on_day WHERE last_day IS DISTINCT FROM on_day;
  ELSE
    -- An id that another has taken the payment over from has bought nothing.
    DELETE FROM purser.intents WHERE member = who AND id = (p ->> 'id')::uuid AND NOT p -> 'answers' ? hash;
  END IF;
  INSERT INTO purser.intents SELECT jsonb_array_elements_text(p -> 'answers'), who, (p ->> 'id')::uuid ON CONFLICT DO NOTHING;
  RETURN '{"verdict": "held"}';
END $$;

CREATE OR REPLACE FUNCTION purser.report(changes jsonb) RETURNS void LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
  who text := purser.me();
  change jsonb;
BEGIN
  PERFORM FROM purser.fleet FOR UPDATE;
  FOR change IN SELECT * FROM jsonb_array_elements(changes) LOOP
    PERFORM purser.set_state(who, (change ->> 'id')::uuid, change ->> 'state', (change ->> 'charged')::bigint, change ->> 'tx');
  END LOOP;
END $$;

REVOKE ALL ON ALL FUNCTIONS IN SCHEMA purser FROM PUBLIC;
`;

export const FLEET_SCHEMA = TABLES + FLEET_FUNCTIONS;
