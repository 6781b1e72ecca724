//! The shop's records. Each is made from its number alone, so that topics agree about an order without sharing state.

use std::fmt;
use std::ops::Range;

use fastrand::Rng;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::topic::Sequence;
use super::{HISTORY, MINUTE, ORDERS_PER_SECOND, SECOND};

/// The orders that get a shipment.
pub const SHIPPED: Sequence = Sequence { first: 0, every: 4 };
/// The declined orders that end in the dead-letter topic. All are odd, so none is shipped.
pub const ABANDONED: Sequence = Sequence { first: 407, every: 1250 };
pub const ORDER_PARTITIONS: i32 = 12;
/// How long after its order a dead letter is written.
pub const GIVE_UP: i64 = 5 * SECOND;
/// The incident: a paid order whose amount has a decimal comma, written 12 minutes before the demo starts.
pub const MALFORMED: i64 = 250_563;
pub const CUSTOMER_PARTITIONS: i32 = 6;

const CUSTOMERS: i64 = 6000;
const ORDERS_PER_MINUTE: i64 = ORDERS_PER_SECOND * MINUTE / SECOND;
/// The card issuer's outage peaks 20 minutes before the demo starts, and lasts 12.
const OUTAGE_PEAK: i64 = (HISTORY / MINUTE - 20) * ORDERS_PER_MINUTE;
const OUTAGE_HALF: i64 = 6 * ORDERS_PER_MINUTE;
/// For 19 minutes, until 11 before the demo starts, the warehouse loses the orders for one city. These are the numbers
/// of the shipments of that time.
const WAREHOUSE_FAULT: Range<i64> =
    (HISTORY / MINUTE - 30) * SHIPMENTS_PER_MINUTE..(HISTORY / MINUTE - 11) * SHIPMENTS_PER_MINUTE;
const LOST_CITY: &str = "香港";
const SHIPMENTS_PER_MINUTE: i64 = ORDERS_PER_MINUTE / SHIPPED.every;
/// How many shipments later it finds a few of them again.
const FOUND_AFTER: i64 = 15 * SHIPMENTS_PER_MINUTE;
/// The warehouse's new release began to roll out 50 minutes before the demo starts, and took 10.
const ROLLOUT_START: i64 = (HISTORY / MINUTE - 50) * ORDERS_PER_MINUTE;
const ROLLOUT_LENGTH: i64 = 10 * ORDERS_PER_MINUTE;
/// The first integer that a double cannot hold. Tools that round numbers show it wrongly.
const WIDE_ID: i64 = (1 << 53) + 1;

// These go into JSON as they are, so they hold no quote or backslash.
const NAMES: [&str; 8] = ["Ada", "Björn", "Chidi", "Inês", "Łucja", "Mateo", "美咲", "서연"];
const PLACES: [(&str, &str); 8] = [
    ("Berlin", "EUR"),
    ("Lyon", "EUR"),
    ("Porto", "EUR"),
    ("Malmö", "SEK"),
    ("Kraków", "PLN"),
    ("Austin", "USD"),
    ("台北", "TWD"),
    ("香港", "HKD"),
];
const NOTES: [&str; 6] = [
    "leave with the neighbour",
    "ring twice",
    "gift wrap, please 🎁",
    "call before noon",
    "fragile",
    "請放在門口，謝謝",
];
const CHANNELS: [&str; 3] = ["web", "ios", "android"];

/// One of the shop's records.
#[derive(Default)]
pub struct Event {
    pub key: String,
    /// `None` is a tombstone.
    pub value: Option<Vec<u8>>,
    pub headers: Vec<(&'static str, Vec<u8>)>,
}

pub(super) fn dice(purpose: &str, number: i64) -> Rng {
    Rng::with_seed(xxh3_64_with_seed(purpose.as_bytes(), number.cast_unsigned()))
}

fn pick<T: Copy>(dice: &mut Rng, choices: &[T]) -> T {
    choices[dice.u32(..choices.len() as u32) as usize]
}

fn date(time: i64) -> String {
    format!("{:.3}", jiff::Timestamp::from_millisecond(time).unwrap_or_default())
}

#[derive(Clone, Copy)]
pub(super) struct Cents(pub u32);

impl fmt::Display for Cents {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}.{:02}", self.0 / 100, self.0 % 100)
    }
}

pub(super) struct Customer {
    id: i64,
    pub email: String,
    pub name: &'static str,
    pub city: &'static str,
    pub currency: &'static str,
    vip: bool,
}

impl Customer {
    fn new(number: i64) -> Self {
        let dice = &mut dice("customer", number);
        let (city, currency) = pick(dice, &PLACES);
        let id = if number % 10 == 0 { WIDE_ID + number } else { 10_000 + number };
        let email = format!("user{number}@example.com");
        Self { id, email, name: pick(dice, &NAMES), city, currency, vip: dice.u32(..25) == 0 }
    }
}

/// One order of the demo's shop.
pub(super) struct Order {
    pub id: String,
    trace: u64,
    pub customer: Customer,
    /// Article, quantity and price.
    pub items: Vec<(u32, u32, Cents)>,
    declined: bool,
}

impl Order {
    pub fn new(number: i64) -> Self {
        let dice = &mut dice("order", number);
        let outage = (OUTAGE_HALF - (number - OUTAGE_PEAK).abs()).max(0);
        let declined_per_mille = 2 + 150 * outage / OUTAGE_HALF;
        let unlucky = dice.i64(0..1000) < declined_per_mille && !SHIPPED.contains(number) && number != MALFORMED;
        Self {
            id: format!("ord-{}", 100_000 + number),
            trace: dice.u64(..),
            customer: Customer::new(dice.i64(0..CUSTOMERS)),
            items: (0..dice.u32(1..=3))
                .map(|_| (dice.u32(..5000), dice.u32(1..=3), Cents(dice.u32(199..12_000))))
                .collect(),
            declined: unlucky || ABANDONED.contains(number),
        }
    }

    pub fn amount(&self) -> Cents {
        Cents(self.items.iter().map(|(_, quantity, price)| quantity * price.0).sum())
    }

    pub fn event(&self, source: &str, value: impl Into<Vec<u8>>) -> Event {
        let headers = vec![("trace", format!("{:016x}", self.trace).into()), ("source", source.into())];
        Event { key: self.id.clone(), value: Some(value.into()), headers }
    }
}

pub fn order(number: i64, time: i64) -> Event {
    let order = Order::new(number);
    let dice = &mut dice("checkout", number);
    let Order { id, customer: Customer { id: customer, email, name, city, currency, vip }, .. } = &order;
    let (status, note) = match order.declined {
        true => ("CANCELLED", "card declined by issuer"),
        false if SHIPPED.contains(number) || number == MALFORMED => ("PAID", pick(dice, &NOTES)),
        false => (pick(dice, &["CREATED", "CREATED", "ON_HOLD"]), pick(dice, &NOTES)),
    };
    let line = |(sku, quantity, price): &(u32, u32, Cents)| {
        format!(r#"{{"sku":"SKU-{sku:05}","qty":{quantity},"price":{price}}}"#)
    };
    let items = order.items.iter().map(line).collect::<Vec<_>>().join(",");
    let coupon = if dice.u32(..10) == 0 { r#""WELCOME10""# } else { "null" };
    let amount = order.amount().to_string();
    let channel = pick(dice, &CHANNELS);
    let created = date(time);
    let amount = if number == MALFORMED { amount.replace('.', ",") } else { amount };
    let value = format!(
        "{{\"status\":\"{status}\",\"amount\":{amount},\"currency\":\"{currency}\",\"order_id\":\"{id}\",\
         \"customer\":{{\"id\":{customer},\"name\":\"{name}\",\"email\":\"{email}\",\"vip\":{vip}}},\
         \"shipping\":{{\"city\":\"{city}\"}},\"items\":[{items}],\"channel\":\"{channel}\",\"coupon\":{coupon},\
         \"note\":\"{note}\",\"created\":\"{created}\"}}"
    );
    let mut event = order.event("checkout", value);
    event.headers.extend((number == MALFORMED).then(|| ("locale", "de-DE".into())));
    event
}

pub fn payment(number: i64, _time: i64) -> Event {
    let order = Order::new(number);
    let dice = &mut dice("payment", number);
    let (status, error, latency) = match order.declined {
        true => ("DECLINED", r#"{"code":91,"message":"issuer unavailable"}"#, dice.u32(900..1200)),
        false => ("AUTHORISED", "null", dice.u32(40..300)),
    };
    let id = &order.id;
    let amount = order.amount();
    let currency = order.customer.currency;
    let payment = dice.u32(..);
    let brand = pick(dice, &["visa", "mastercard", "amex"]);
    let value = format!(
        "{{\"status\":\"{status}\",\"amount\":{amount},\"currency\":\"{currency}\",\"order_id\":\"{id}\",\
         \"payment_id\":\"pay-{payment:08x}\",\"brand\":\"{brand}\",\"latency_ms\":{latency},\"error\":{error}}}"
    );
    order.event("payments", value)
}

fn is_lost(shipment: i64) -> bool {
    WAREHOUSE_FAULT.contains(&shipment) && Order::new(SHIPPED.nth(shipment)).customer.city == LOST_CITY
}

/// In the place of a shipment that is lost comes one that was lost earlier, or else the last one once more.
fn shipped_in_place_of(number: i64) -> i64 {
    match is_lost(number) && is_lost(number - FOUND_AFTER) {
        true => number - FOUND_AFTER,
        false => (0..=number).rev().find(|&earlier| !is_lost(earlier)).unwrap_or(number),
    }
}

pub fn shipment(number: i64, time: i64) -> Event {
    let number = shipped_in_place_of(number);
    let order = Order::new(SHIPPED.nth(number));
    let dice = &mut dice("shipment", number);
    let id = &order.id;
    let city = order.customer.city;
    let carrier = pick(dice, &["post", "courier", "locker"]);
    let tracking = dice.u32(..);
    let grams = dice.u32(80..9000);
    let due = date(time + dice.i64(24..96) * 60 * MINUTE);
    let is_new_release = SHIPPED.nth(number) >= ROLLOUT_START + dice.i64(0..ROLLOUT_LENGTH);
    let (version, grams) = match is_new_release {
        true => ("1.9.0", format!(r#""{grams}","service":"{}""#, pick(dice, &["standard", "express"]))),
        false => ("1.8.2", grams.to_string()),
    };
    let value = format!(
        "{{\"status\":\"SHIPPED\",\"order_id\":\"{id}\",\"carrier\":\"{carrier}\",\"tracking\":\"TR{tracking:010}\",\
         \"to\":{{\"city\":\"{city}\"}},\"grams\":{grams},\"due\":\"{due}\"}}"
    );
    let mut event = order.event("warehouse", value);
    event.headers.push(("version", version.into()));
    event
}

/// The order as it was, with the headers that Spring Kafka adds. Their numbers are big-endian.
pub fn dead_letter(number: i64, time: i64) -> Event {
    let original = ABANDONED.nth(number);
    let partitions = i64::from(ORDER_PARTITIONS);
    let Order { id, customer: Customer { id: customer, .. }, .. } = Order::new(original);
    let (class, message) = match number % 7 {
        3 | 5 => ("java.net.SocketTimeoutException", format!("no answer for {id} within {} ms", 3000 + number % 90)),
        6 => ("com.example.shop.UnknownCustomerException", format!("customer {customer} has no card on file")),
        _ => ("com.example.shop.PaymentException", format!("gave up on {id} after 3 attempts: card declined")),
    };
    let report = format!("{class}: {message}\n\tat Gateway.charge(Gateway.java:88)");
    let mut event = order(original, time - GIVE_UP);
    event.headers.extend([
        ("kafka_dlt-original-topic", "orders".into()),
        ("kafka_dlt-original-partition", ((original % partitions) as i32).to_be_bytes().into()),
        ("kafka_dlt-original-offset", (original / partitions).to_be_bytes().into()),
        ("kafka_dlt-original-timestamp", (time - GIVE_UP).to_be_bytes().into()),
        ("kafka_dlt-exception-fqcn", class.into()),
        ("kafka_dlt-exception-message", message.into()),
        ("kafka_dlt-exception-stacktrace", report.into()),
    ]);
    event
}

/// Whom an update is about. A customer's updates all fall in one partition, as compaction requires.
pub fn updated_customer(number: i64) -> i64 {
    let partitions = i64::from(CUSTOMER_PARTITIONS);
    dice("subject", number).i64(0..CUSTOMERS / partitions) * partitions + number % partitions
}

pub fn customer_update(number: i64, time: i64) -> Event {
    let Customer { id, email, name, city, vip, .. } = Customer::new(updated_customer(number));
    let dice = &mut dice("update", number);
    let points = dice.u32(..5000);
    let updated = date(time);
    let value = (dice.u32(..20) > 0).then(|| {
        format!(
            "{{\"id\":{id},\"name\":\"{name}\",\"email\":\"{email}\",\"city\":\"{city}\",\"vip\":{vip},\
             \"points\":{points},\"updated\":\"{updated}\"}}"
        )
    });
    Event { key: format!("cus-{id}"), value: value.map(String::into_bytes), headers: Vec::new() }
}

pub fn click(number: i64, _time: i64) -> Event {
    let dice = &mut dice("click", number);
    let action = pick(dice, &["view", "view", "view", "zoom", "add_to_cart"]);
    let channel = pick(dice, &CHANNELS);
    let status = if dice.u32(..20_000) == 0 { 503 } else { 200 };
    let sku = dice.u32(..5000);
    let took = dice.u32(3..250);
    let value = format!(
        r#"{{"action":"{action}","path":"/p/SKU-{sku:05}","channel":"{channel}","status":{status},"ms":{took}}}"#
    );
    Event { key: format!("ses-{:06x}", dice.u32(..1 << 24)), value: Some(value.into()), headers: Vec::new() }
}
