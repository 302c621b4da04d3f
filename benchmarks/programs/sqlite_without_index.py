"""Each look-up scans the table.

{"bound": ["cpu"], "names": "orders_of", "gain": true}
"""
import os
import sqlite3


def fill(database):
    database.execute("create table orders (customer, amount)")
    database.executemany("insert into orders values (?, ?)", ((n % 5000, n) for n in range(100_000)))
    if os.environ.get("CURED"):
        database.execute("create index by_customer on orders (customer)")


def orders_of(database, customer):
    return database.execute("select amount from orders where customer = ?", [customer]).fetchall()


database = sqlite3.connect(":memory:")
fill(database)
for customer in range(600):
    orders_of(database, customer)
