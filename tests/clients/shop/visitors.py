"""What one worker is asked for.

Its customers and their orders are its own, so each of its answers can be predicted from its ledger.
All workers share the catalogue's products.
"""

import random

CATALOGUE = [f"stock{number}" for number in range(8)]


class Visitors:
    def __init__(self, worker):
        self.worker = worker
        self.count = 0
        self.customers, self.orders, self.favourites = [], [], []
        self.products = list(CATALOGUE)

    def remember(self, entry):
        self.count += 1
        request = entry["request"]
        if entry["error"]:
            return
        match request["view"]:
            case "sign_in" if request["customer"] not in self.customers:
                self.customers.append(request["customer"])
            case "launch":
                self.products.append(request["product"])
            case "check_out":
                self.orders.append(request["order"])
            case "cancel":
                self.orders.remove(request["order"])
            case "like":
                self.favourites.append({key: request[key] for key in ["customer", "product"]})
            case "unlike":
                self.favourites.remove({key: request[key] for key in ["customer", "product"]})

    def next_request(self):
        new, amount = f"w{self.worker}-{self.count}", random.randint(1, 9)
        if not self.customers:
            return {"view": "sign_in", "customer": new}
        customer, product = random.choice(self.customers), random.choice(self.products)
        basket = {slug: random.randint(1, 9) for slug in random.sample(self.products, amount % 3 + 1)}
        subjects = [("customer", customer), ("product", product)]
        # The view, its weight and its arguments.
        choices = [
            ("account", 2, {"customer": customer}),
            ("sign_in", 2, {"customer": random.choice([customer, new])}),
            ("launch", 1, {"product": new}),
            ("check_out", 3, {"customer": customer, "order": new, "items": basket}),
            ("top_up", 1, {"customer": customer, "amount": amount}),
            ("reward", 1, {"customer": customer, "amount": amount}),
            ("restock", 1, {"product": product, "amount": amount}),
            ("like", 2, {"customer": customer, "product": product}),
        ]
        if self.favourites:
            choices.append(("unlike", 1, random.choice(self.favourites)))
        if self.orders:
            order = random.choice(self.orders)
            subjects.append(("order", order))
            choices += [
                ("invoice", 2, {"order": order}),
                ("pay", 2, {"order": order, "amount": amount}),
                ("cancel", 1, {"order": order}),
            ]
        model, subject = random.choice(subjects)
        choices.append(("annotate", 3, {"model": model, "subject": subject, "text": new}))
        view, _, arguments = random.choices(choices, [choice[1] for choice in choices])[0]
        return {"view": view, **arguments}
