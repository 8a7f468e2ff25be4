import pytest

from apps.analysis.inspection import irreversible
from apps.analysis.inspection.irreversible import COLUMN, DATA, FILE, TABLE, TYPE
from apps.delivery.commands import submitted_branches
from apps.delivery.publishing import host_report
from tests.analysis.inspection.commits import commit
from tests.fixtures.delivery import Work
from tests.support import repos
from tests.support.waiting import drain

DJANGO = """def backwards(apps, editor):
    apps.get_model("shop", "Tag").objects.all().delete()


class Migration(migrations.Migration):
    operations = [
        migrations.RemoveField(
            model_name="order",
            name="note",
        ),
        migrations.DeleteModel(name="Coupon"),
        # migrations.DeleteModel(name="Order"),
        migrations.RunPython(fill, backwards),
        migrations.RunPython(migrations.RunPython.noop, backwards),
        migrations.RunSQL(
            "CREATE TABLE a (b int)",
            reverse_sql="DROP TABLE a",
        ),
        migrations.RunSQL("CREATE TABLE c (d int)", reverse_sql="DROP TABLE c"),
        migrations.AddField("order", "user", models.ForeignKey(on_delete=models.deletion.CASCADE)),
    ]
"""
ALEMBIC = """down_revision = "1"

def upgrade() -> None:
    op.create_table("tag")
    op.drop_column("order", "note")
    op.execute("UPDATE orders SET total = 0")

def downgrade() -> None:
    op.add_column("order", sa.Column("note"))

    op.drop_table("tag")
"""
RAILS = "class A < Migration\n  def down\n    drop_table :tags\n  end\n  def up\n    remove_column :a, :b\n    A.update_all(b: 1)\n  end\nend\n"  # noqa: E501
PRISMA = '/*\n  You are about to drop column `note`.\n*/\n-- DropTable\nDROP TABLE "Coupon";\nALTER TABLE "Order" DROP COLUMN "note";\n'  # noqa: E501
KNEX = (
    "exports.up = (knex) =>\n  knex.schema.dropTable('a');\nexports.down = (knex) =>\n  knex.schema.dropTable('b');\n"
)
HARMLESS = """ALTER TABLE a DROP CONSTRAINT b, ALTER COLUMN c DROP NOT NULL;
ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES c ON DELETE SET NULL ON UPDATE SET NULL;
ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES c ON UPDATE CASCADE ON DELETE SET NULL;
DROP INDEX d;
"""


def found(after, before=None, renames=None):
    return irreversible.changes(*commit(after, before, renames))


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("shop/migrations/0002_x.py", DJANGO, [COLUMN, TABLE, DATA]),
        ("shop/migrations/0002_x.py", "\ufeff" + DJANGO.replace("\n", "\r\n"), [COLUMN, TABLE, DATA]),
        ("alembic/versions/2_x.py", ALEMBIC, [COLUMN, DATA]),
        ("db/migrate/2_x.rb", RAILS, [COLUMN, DATA]),
        ("prisma/migrations/2_x/migration.sql", PRISMA, [TABLE, COLUMN]),
        ("migrations/2_x.js", KNEX, [TABLE]),
        (
            "database/migrations/x.php",
            "function up()\n{\n  $t->dropColumn('a');\n}\nfunction down()\n{\n  Schema::drop('b');\n}",
            [COLUMN],
        ),
        (
            "db/2.sql",
            "-- +goose Up\nalter table a\n  drop b;\ntruncate c;\n-- +goose Down\nDROP TABLE d;\n",
            [COLUMN, DATA],
        ),
        ("db/3.sql", "ALTER TABLE a ALTER COLUMN b TYPE int;\nDELETE FROM a;\n", [TYPE, DATA]),
        ("shop/migrations/0009_remove_order_is_test.py", DJANGO, [COLUMN, TABLE, DATA]),
        ("queries/migrations/0002_x.py", DJANGO, [COLUMN, TABLE, DATA]),
        ("db/V7__drop_ab_test.sql", "DROP TABLE a;\n", [TABLE]),
        ("migrations/2_x.test.js", KNEX, []),
        ("db/queries/purge.sql", "DELETE FROM a;\n", []),
        ("db/4.sql", HARMLESS, []),
        ("migrations/2_x.down.sql", "DROP TABLE a;\n", []),
        ("tests/fixtures/reset.sql", "DROP TABLE a;\n", []),
        ("shop/views.py", "order.delete()\n", []),
    ],
)
def test_migrations_that_lose_data_are_listed_and_their_undoing_is_not(path, text, expected):
    assert [one.what for one in found({path: text})] == expected


def test_a_dropped_column_is_named_with_its_line():
    first = found({"shop/migrations/0002_x.py": DJANGO})[0]
    assert (first.line, first.text) == (7, 'migrations.RemoveField( model_name="order", name="note", )')


def test_only_added_lines_and_deleted_files_count():
    before = {"db/1.sql": "DROP TABLE a;\n", "gone.py": "a\n", "old.py": "b\n"}
    listed = found({"db/1.sql": "DROP TABLE a;\nSELECT 1;\n", "new.py": "b\n"}, before, {"new.py": "old.py"})
    assert [(one.what, one.path) for one in listed] == [(FILE, "gone.py")]


def test_they_are_on_a_promotions_merge_card_and_in_its_body(owner, adopted, store, scripts, client):
    repos.commit(store, {"db/2.sql": "DROP TABLE coupons;\n", "README.md": None}, branch="dev")
    scripts.set("Promote dev to main")
    work = Work(owner, submitted_branches.promote(owner, adopted, "dev", "main"))
    drain()
    work.approve("pr_open")
    client.force_login(owner)
    assert work.card("git_merge")
    for shown in (client.get("/inbox/").text, host_report.body(work.task, work.round)):
        assert all(part in shown for part in ("Irreversible changes", "DROP TABLE coupons;", FILE, "README.md"))
