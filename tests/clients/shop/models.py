"""The setting DEFAULT_AUTO_FIELD decides how wide the keys are declared."""

from django.conf import settings
from django.contrib.contenttypes.fields import GenericForeignKey, GenericRelation
from django.contrib.contenttypes.models import ContentType
from django.db import models

IS_BIG = settings.DEFAULT_AUTO_FIELD.endswith("BigAutoField")


class Note(models.Model):
    content_type = models.ForeignKey(ContentType, models.CASCADE)
    object_id = models.PositiveBigIntegerField() if IS_BIG else models.PositiveIntegerField()
    subject = GenericForeignKey()
    text = models.CharField(max_length=40)

    class Meta:
        indexes = [models.Index(fields=["content_type", "object_id"])]


class Product(models.Model):
    slug = models.SlugField(unique=True)
    stock = models.IntegerField(default=0)
    notes = GenericRelation(Note)


class Customer(models.Model):
    slug = models.SlugField(unique=True)
    credit = models.IntegerField(default=0)
    favourites = models.ManyToManyField(Product)
    notes = GenericRelation(Note)


class Order(models.Model):
    # Not unique, so nothing stops a stale save() from making a second order.
    slug = models.SlugField()
    customer = models.ForeignKey(Customer, models.CASCADE)
    paid = models.IntegerField(default=0)
    notes = GenericRelation(Note)


class Item(models.Model):
    order = models.ForeignKey(Order, models.CASCADE)
    product = models.ForeignKey(Product, models.PROTECT)
    quantity = models.IntegerField()
