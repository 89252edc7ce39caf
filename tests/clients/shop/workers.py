"""Serves requests in forked processes, each with a ledger of what it was told, a JSON object a line."""

import json
import multiprocessing
import random
import select
import sys
import time

from django.db import connection
from django.db.models.signals import pre_save

from . import views
from .models import Customer, Order, Product
from .visitors import CATALOGUE, Visitors

# In seconds. Thinking comes before each statement, and holds a request open across a cut-over.
THINKING, IDLING, LIFETIME = (0.002, 0.02), (0.005, 0.05), 600

supplied = []


def supply_ids(function):
    """The one change that a later deploy makes."""

    def supply(instance, **_):
        if instance.pk is None:
            with connection.cursor() as cursor:
                cursor.execute(f"SELECT {function}")
                instance.pk = cursor.fetchone()[0]
            supplied.append(instance.pk)

    for model in [Customer, Order, Product]:
        pre_save.connect(supply, model, weak=False)


def handle(request, ledger):
    arguments = dict(request)
    view = getattr(views, arguments.pop("view"))
    entry = {"request": request, "start": time.time(), "answer": None, "error": None}
    try:
        entry["answer"] = view(**arguments)
    except Exception as error:
        number = next((it for it in error.args if isinstance(it, int)), 0)
        entry["error"] = {"number": number, "text": repr(error)}
    entry |= {"end": time.time(), "supplied": supplied.pop() if supplied else None}
    print(json.dumps(entry), file=ledger, flush=True)
    return entry


def fill_catalogue(folder):
    with open(f"{folder}/catalogue", "w") as ledger:
        for product in CATALOGUE:
            handle({"view": "launch", "product": product}, ledger)


def think(execute, *statement):
    time.sleep(random.uniform(*THINKING))
    return execute(*statement)


def work(worker, folder, id_function):
    if id_function:
        supply_ids(id_function)
    visitors, end = Visitors(worker), time.monotonic() + LIFETIME
    with open(f"{folder}/{worker}", "a+") as ledger, connection.execute_wrapper(think):
        ledger.seek(0)
        for line in ledger:
            visitors.remember(json.loads(line))
        while time.monotonic() < end and not select.select([0], [], [], random.uniform(*IDLING))[0]:
            visitors.remember(handle(visitors.next_request(), ledger))
            # Django's default is a connection for each request. The other workers keep theirs.
            if worker % 2:
                connection.close()


def serve(folder, *id_functions):
    """Runs a worker for each of the functions, which may be empty, until standard input ends."""
    fork = multiprocessing.get_context("fork").Process
    workers = [fork(target=work, args=(n, folder, function)) for n, function in enumerate(id_functions)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    sys.exit(any(worker.exitcode for worker in workers))
