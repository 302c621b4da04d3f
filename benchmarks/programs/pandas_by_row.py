"""A frame is walked row by row.

{"bound": ["cpu"], "names": "add_margin"}
"""
import pandas


def add_margin(sales):
    sales["margin"] = [row["price"] - row["cost"] for _, row in sales.iterrows()]


sales = pandas.DataFrame({"price": range(120_000), "cost": 1.0})
add_margin(sales)
sales.describe()
