"""What a database holds before anyone has used it, in a form that can be compared."""

from django.db import connection

QUERIES = (
    # Django's own migration makes the id of `auth_group_permissions` wider than its model does. Brabo has no groups.
    """SELECT attrelid::regclass::text, attname, format_type(atttypid, atttypmod), attnotnull, attidentity::text,
        attcollation::regcollation::text, pg_get_expr(adbin, adrelid)
    FROM pg_attribute JOIN pg_class ON oid = attrelid LEFT JOIN pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
    WHERE relnamespace = 'public'::regnamespace AND relkind <> 'i' AND attnum > 0 AND NOT attisdropped
        AND relname <> 'auth_group_permissions'""",
    # A restore moves the casts in a check, and PostgreSQL 18 lists each NOT NULL here too.
    r"""SELECT conrelid::regclass::text, conname,
        regexp_replace(pg_get_constraintdef(oid, true), '::(character varying|text)(\[\])?', '', 'g')
    FROM pg_constraint WHERE connamespace = 'public'::regnamespace AND contype <> 'n'""",
    "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'",
    "SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal",
    "SELECT pg_get_functiondef(oid) FROM pg_proc WHERE pronamespace = 'public'::regnamespace",
    "SELECT extname FROM pg_extension",
    "SELECT app, name FROM django_migrations",
    "SELECT app_label, codename FROM auth_permission JOIN django_content_type AS type ON type.id = content_type_id",
)


def schema():
    with connection.cursor() as cursor:
        return {row for query in QUERIES for row in cursor.execute(query).fetchall()}
