//! What the shop should hold and answer, worked out from the requests alone. It has no IDs.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::ledger::Request;

#[derive(Default)]
pub struct Model {
    customers: BTreeMap<String, Customer>,
    orders: BTreeMap<String, Order>,
    stock: BTreeMap<String, i64>,
    /// By the subject's model and slug.
    notes: BTreeMap<(String, String), BTreeSet<String>>,
}

#[derive(Default)]
struct Customer {
    credit: i64,
    favourites: BTreeSet<String>,
}

struct Order {
    customer: String,
    paid: i64,
    items: BTreeMap<String, i64>,
}

impl Model {
    /// Returns the right answer, in which `id` stands for whichever ID a new row was given.
    pub fn serve(&mut self, request: &Request, id: i64) -> Value {
        match request {
            Request::Account { customer: slug } => {
                let customer = &self.customers[slug];
                let orders = self.orders.iter().filter(|(_, it)| it.customer == *slug);
                json!({
                    "credit": customer.credit,
                    "orders": Vec::from_iter(orders.map(|(slug, _)| slug)),
                    "favourites": customer.favourites,
                    "notes": self.notes_on("customer", slug),
                })
            }
            Request::Invoice { order: slug } => {
                let notes = self.notes_on("order", slug);
                let order = &self.orders[slug];
                json!({
                    "paid": order.paid,
                    "items": Vec::from_iter(&order.items),
                    "notes": notes,
                    "customer": order.customer,
                })
            }
            Request::SignIn { customer } => match self.customers.get(customer) {
                Some(known) => json!({"credit": known.credit}),
                None => {
                    self.customers.insert(customer.clone(), Customer::default());
                    json!({"id": id})
                }
            },
            Request::Launch { product } => {
                self.stock.insert(product.clone(), 0);
                json!({"id": id})
            }
            Request::CheckOut {
                customer,
                order,
                items,
            } => {
                for (product, quantity) in items {
                    *self.stock.get_mut(product).unwrap() -= quantity;
                }
                let new = Order {
                    customer: customer.clone(),
                    paid: 0,
                    items: items.clone(),
                };
                self.orders.insert(order.clone(), new);
                json!({"id": id})
            }
            Request::Pay { order, amount } => {
                let order = self.orders.get_mut(order).unwrap();
                order.paid += amount;
                json!({"paid": order.paid})
            }
            Request::TopUp { customer, amount } => {
                let customer = self.customer(customer);
                customer.credit += amount;
                json!({"credit": customer.credit})
            }
            Request::Reward { customer, amount } => {
                self.customer(customer).credit += amount;
                json!({"matched": 1})
            }
            Request::Restock { product, amount } => {
                *self.stock.get_mut(product).unwrap() += amount;
                json!({})
            }
            Request::Like { customer, product } => {
                self.customer(customer).favourites.insert(product.clone());
                json!({})
            }
            Request::Unlike { customer, product } => {
                self.customer(customer).favourites.remove(product);
                json!({})
            }
            Request::Annotate {
                model,
                subject,
                text,
            } => {
                let notes = self.notes.entry((model.clone(), subject.clone()));
                notes.or_default().insert(text.clone());
                json!({})
            }
            Request::Cancel { order } => {
                let items = self.orders.remove(order).unwrap().items;
                let notes = self.notes.remove(&("order".into(), order.clone()));
                json!({"deleted": 1 + items.len() + notes.unwrap_or_default().len()})
            }
        }
    }

    fn customer(&mut self, slug: &str) -> &mut Customer {
        self.customers.get_mut(slug).unwrap()
    }

    fn notes_on(&self, model: &str, slug: &str) -> BTreeSet<String> {
        let notes = self.notes.get(&(model.into(), slug.into()));
        notes.cloned().unwrap_or_default()
    }

    /// A line for each row, as [`ROWS`] gives them.
    pub fn rows(&self) -> Vec<String> {
        let mut rows = Vec::new();
        for (slug, Customer { credit, favourites }) in &self.customers {
            rows.push(format!("customer {slug} {credit}"));
            rows.extend(favourites.iter().map(|it| format!("favourite {slug} {it}")));
        }
        for (slug, order) in &self.orders {
            rows.push(format!("order {slug} {} {}", order.customer, order.paid));
            let items = order.items.iter();
            rows.extend(items.map(|(product, count)| format!("item {slug} {product} {count}")));
        }
        for (slug, stock) in &self.stock {
            rows.push(format!("product {slug} {stock}"));
        }
        for ((model, slug), texts) in &self.notes {
            rows.extend(texts.iter().map(|it| format!("note {model} {slug} {it}")));
        }
        rows
    }
}

/// Every row of the shop, with slugs for IDs. An ID that names no row gives NULL.
pub const ROWS: &str = "
    SELECT 'customer', slug, credit FROM shop_customer;
    SELECT 'product', slug, stock FROM shop_product;
    SELECT 'favourite', c.slug, p.slug FROM shop_customer_favourites f
      LEFT JOIN shop_customer c ON c.id = f.customer_id
      LEFT JOIN shop_product p ON p.id = f.product_id;
    SELECT 'order', o.slug, c.slug, o.paid FROM shop_order o
      LEFT JOIN shop_customer c ON c.id = o.customer_id;
    SELECT 'item', o.slug, p.slug, i.quantity FROM shop_item i
      LEFT JOIN shop_order o ON o.id = i.order_id
      LEFT JOIN shop_product p ON p.id = i.product_id;
    SELECT 'note', t.model, COALESCE(c.slug, o.slug, p.slug), n.text FROM shop_note n
      LEFT JOIN django_content_type t ON t.id = n.content_type_id
      LEFT JOIN shop_customer c ON t.model = 'customer' AND c.id = n.object_id
      LEFT JOIN shop_order o ON t.model = 'order' AND o.id = n.object_id
      LEFT JOIN shop_product p ON t.model = 'product' AND p.id = n.object_id";
