"""Random writes, against a model that tracks each row."""

import random
from contextlib import ExitStack

import pytest

from dq_assets_tests.support import rule


class Writer:
    """A session whose writes count in the model only once they commit. It touches only rows of its own."""

    def __init__(self, connection, number, chance):
        self.connection, self.chance = connection, chance
        self.next_id, self.rows, self.pending = number * 10**6, {}, {}

    def write(self):
        chance, changes = self.chance, {}
        if not self.pending:
            self.connection.execute("BEGIN")
        self.connection.execute("SAVEPOINT own")
        living = [name for name, value in (self.rows | self.pending).items() if value != "gone"]
        for name in chance.sample(living, min(len(living), chance.randint(0, 4))):
            changes[name] = chance.choice([None, 1, 2, "gone"])
            if changes[name] == "gone":
                self.connection.execute("DELETE FROM u WHERE id = %s", [name])
            else:
                self.connection.execute("UPDATE u SET v = %s WHERE id = %s", [changes[name], name])
        for _ in range(chance.randint(1, 5)):
            self.next_id += 1
            changes[self.next_id] = chance.choice([None, 1])
            self.connection.execute("INSERT INTO u VALUES (%s, %s)", [self.next_id, changes[self.next_id]])
        if self.pending and chance.random() < 0.2:
            self.connection.execute("ROLLBACK TO own")
        else:
            self.connection.execute("RELEASE own")
            self.pending |= changes

    def end(self):
        """The rows that it committed."""
        commits = self.chance.random() < 0.85
        if self.pending:
            self.connection.execute("COMMIT" if commits else "ROLLBACK")
        written, self.pending = self.pending if commits else {}, {}
        self.rows |= written
        return set(written)


@pytest.mark.parametrize("seed", range(4))
def test_each_load_is_exactly_the_rows_written_and_newly_failing(world, seed):
    chance, sql = random.Random(seed), world.db.sql
    # The id is no integer, so that nothing but the rows' transactions can tell the load.
    sql("CREATE TABLE u (id numeric PRIMARY KEY, v int)")
    sql("INSERT INTO u SELECT -n, nullif(n % 9, 0) FROM generate_series(1, 900) n")
    world.db.write_rules(rule("u", "v", "null", threshold="100%"))
    world.run()
    failed, compared = set(), 0
    with ExitStack() as stack:
        writers = [Writer(stack.enter_context(world.db.connect()), number, chance) for number in (1, 2, 3)]
        for _ in range(25):
            written, is_reloaded = set(), False
            for _ in range(chance.randint(1, 8)):
                # The third keeps its transactions open across several checks.
                writer = chance.choice(writers)
                if chance.random() < (0.1 if writer is writers[2] else 0.5):
                    written |= writer.end()
                else:
                    writer.write()
            if chance.random() < 0.3:
                sql(chance.choice(["VACUUM u", "VACUUM FREEZE u"]))
            if chance.random() < 0.15:
                written |= {name for writer in writers for name in writer.end()}
                is_reloaded = chance.random() < 0.6
                sql(
                    "CREATE TEMP TABLE old AS TABLE u; TRUNCATE u; INSERT INTO u TABLE old; DROP TABLE old"
                    if is_reloaded
                    else "VACUUM FULL u"
                )
            rows = {name: value for writer in writers for name, value in writer.rows.items() if value != "gone"}
            failing = {name for name, value in rows.items() if value is None}
            world.run()
            [result] = world.scored.scan.measurements
            size = 900 + len(rows) if is_reloaded else len(written & rows.keys())
            found = result.load and (result.load.checked_row_count, result.load.affected_row_count)
            assert found == ((size, len(failing - failed)) if size else None)
            assert result.affected_row_count == 100 + len(failing)
            failed, compared = failing, compared + bool(size)
    assert compared > 10
