"""Each view starts from slugs, and commits at most once. So one that fails has changed nothing."""

from django.db import transaction
from django.db.models import F

from .models import Customer, Item, Order, Product


def account(customer):
    customer = Customer.objects.get(slug=customer)
    return {
        "credit": customer.credit,
        "orders": sorted(order.slug for order in customer.order_set.all()),
        "favourites": sorted(product.slug for product in customer.favourites.all()),
        "notes": sorted(note.text for note in customer.notes.all()),
    }


def invoice(order):
    order = Order.objects.get(slug=order)
    return {
        "paid": order.paid,
        "items": sorted([item.product.slug, item.quantity] for item in order.item_set.all()),
        "notes": sorted(note.text for note in order.notes.all()),
        "customer": order.customer.slug,
    }


def sign_in(customer):
    customer, is_new = Customer.objects.get_or_create(slug=customer)
    return {"id": customer.pk} if is_new else {"credit": customer.credit}


def launch(product):
    return {"id": Product.objects.create(slug=product).pk}


def check_out(customer, order, items):
    customer = Customer.objects.get(slug=customer)
    # In one order, or two baskets could deadlock.
    products = list(Product.objects.filter(slug__in=items).order_by("slug"))
    with transaction.atomic():
        order = Order.objects.create(slug=order, customer=customer)
        for product in products:
            quantity = items[product.slug]
            Product.objects.filter(pk=product.pk).update(stock=F("stock") - quantity)
            Item.objects.create(order=order, product=product, quantity=quantity)
    return {"id": order.pk}


def pay(order, amount):
    order = Order.objects.get(slug=order)
    order.paid += amount
    order.save()
    return {"paid": order.paid}


@transaction.atomic
def top_up(customer, amount):
    customer = Customer.objects.get(slug=customer)
    customer.credit += amount
    customer.save()
    return {"credit": customer.credit}


def reward(customer, amount):
    customer = Customer.objects.get(slug=customer)
    return {"matched": Customer.objects.filter(pk=customer.pk).update(credit=F("credit") + amount)}


@transaction.atomic
def restock(product, amount):
    product = Product.objects.select_for_update().get(slug=product)
    product.stock += amount
    product.save()
    return {}


def like(customer, product):
    Customer.objects.get(slug=customer).favourites.add(Product.objects.get(slug=product))
    return {}


def unlike(customer, product):
    Customer.objects.get(slug=customer).favourites.remove(Product.objects.get(slug=product))
    return {}


def annotate(model, subject, text):
    model = {"customer": Customer, "order": Order, "product": Product}[model]
    model.objects.get(slug=subject).notes.create(text=text)
    return {}


def cancel(order):
    return {"deleted": Order.objects.get(slug=order).delete()[0]}
