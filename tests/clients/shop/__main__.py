"""python3 -m shop URL AutoField|BigAutoField COMMAND

install FOLDER               creates the tables and the catalogue
serve FOLDER ID_FUNCTION...  see `workers.serve`
shell                        evaluates each line of its input, and prints its value or its error
migrate                      does what the migration from AutoField to BigAutoField does
"""

import sys
from urllib.parse import unquote, urlsplit

import django
import pymysql
from django.conf import settings
from django.core.management import call_command


def configure(url, auto_field):
    pymysql.install_as_MySQLdb()
    database = {
        "ENGINE": "django.db.backends.mysql",
        "HOST": url.hostname,
        "PORT": url.port,
        "USER": url.username,
        "PASSWORD": unquote(url.password or ""),
        "NAME": url.path[1:],
    }
    settings.configure(
        DATABASES={"default": database},
        DEFAULT_AUTO_FIELD=f"django.db.models.{auto_field}",
        INSTALLED_APPS=["django.contrib.contenttypes", "shop"],
        MIGRATION_MODULES={"contenttypes": None},
    )
    django.setup()


def shell():
    from . import models

    names = dict(vars(models))
    for line in sys.stdin:
        try:
            print(eval(line, names), flush=True)
        except Exception as error:
            print(repr(error), flush=True)


def migrate():
    from django.apps import apps
    from django.db import connection, migrations, models
    from django.db.migrations.state import ProjectState

    migration = migrations.Migration("big_keys", "shop")
    migration.operations = [
        migrations.AlterField(model, "id", models.BigAutoField(primary_key=True))
        for model in ["customer", "order", "product"]
    ]
    with connection.schema_editor() as editor:
        migration.apply(ProjectState.from_apps(apps), editor)


def main(url, auto_field, command, *arguments):
    configure(urlsplit(url), auto_field)
    from . import workers

    if command == "install":
        call_command("migrate", run_syncdb=True, verbosity=0)
        workers.fill_catalogue(*arguments)
    else:
        {"serve": workers.serve, "shell": shell, "migrate": migrate}[command](*arguments)


main(*sys.argv[1:])
