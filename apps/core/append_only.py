"""A migration operation that makes the database refuse to change or delete a table's rows."""

from django.db.migrations import RunSQL


class AppendOnly(RunSQL):
    """A kind of its own, so that an empty database gets these statements without the migrations around them."""


def append_only(table: str) -> AppendOnly:
    return AppendOnly(
        [
            "CREATE OR REPLACE FUNCTION brabo_append_only() RETURNS trigger LANGUAGE plpgsql AS"
            " $$ BEGIN RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only'; END $$",
            f"CREATE TRIGGER append_only BEFORE UPDATE OR DELETE ON {table}"
            " FOR EACH ROW EXECUTE FUNCTION brabo_append_only()",
        ],
        [f"DROP TRIGGER append_only ON {table}"],
    )
