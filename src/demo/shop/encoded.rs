//! The shop's Avro and Protobuf records, and the schemas that they name.

use super::events::{Event, Order, SHIPPED, dice};
use super::{HISTORY, MINUTE, ORDERS_PER_SECOND, SECOND};
use crate::model::varint;

const DAY: i64 = 24 * 60 * MINUTE;
/// Invoices gained a due date an hour before the demo starts.
const FIRST_ORDER_WITH_DUE_DATE: i64 = (HISTORY - 60 * MINUTE) / SECOND * ORDERS_PER_SECOND;
/// Most of the damaged stock passed through it.
const DAMAGING_DOCK: u32 = 4;

/// One version of a subject.
pub struct RegisteredSchema {
    pub id: u32,
    pub subject: &'static str,
    pub version: u32,
    pub kind: &'static str,
    pub text: &'static str,
    /// Each is imported under its subject's name.
    pub references: &'static [RegisteredSchema],
}

const ADDRESS: RegisteredSchema = RegisteredSchema {
    id: 1,
    subject: "shop.Address",
    version: 1,
    kind: "AVRO",
    text: include_str!("schemas/address.avsc"),
    references: &[],
};
const INVOICE: RegisteredSchema = RegisteredSchema {
    id: 2,
    subject: "invoices-value",
    text: include_str!("schemas/invoice-1.avsc"),
    references: &[ADDRESS],
    ..ADDRESS
};
const INVOICE_WITH_DUE_DATE: RegisteredSchema =
    RegisteredSchema { id: 4, version: 2, text: include_str!("schemas/invoice-2.avsc"), ..INVOICE };
const STOCK_MOVE: RegisteredSchema = RegisteredSchema {
    id: 3,
    subject: "stock-value",
    version: 1,
    kind: "PROTOBUF",
    text: include_str!("schemas/stock.proto"),
    references: &[],
};

/// By subject, and then by version.
pub static SCHEMAS: [RegisteredSchema; 4] = [INVOICE, INVOICE_WITH_DUE_DATE, ADDRESS, STOCK_MOVE];

#[derive(Default)]
struct Encoder(Vec<u8>);

impl Encoder {
    fn framed(schema: &RegisteredSchema) -> Self {
        Self([&[0][..], &schema.id.to_be_bytes()].concat())
    }

    fn varint(mut self, number: u64) -> Self {
        varint::write(&mut self.0, number);
        self
    }

    fn zigzag(self, number: i64) -> Self {
        self.varint(varint::zigzag(number))
    }

    fn raw(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    fn avro_bytes(self, bytes: impl AsRef<[u8]>) -> Self {
        self.zigzag(bytes.as_ref().len() as i64).raw(bytes.as_ref())
    }

    /// The tag of a Protobuf field whose value is a varint.
    fn field(self, number: u64) -> Self {
        self.varint(number << 3)
    }

    fn sized_field(self, number: u64, bytes: impl AsRef<[u8]>) -> Self {
        self.varint(number << 3 | 2).varint(bytes.as_ref().len() as u64).raw(bytes.as_ref())
    }
}

pub fn invoice(number: i64, time: i64) -> Event {
    let order = Order::new(SHIPPED.nth(number));
    let is_paid = dice("invoice", number).u32(..5) > 0;
    let customer = &order.customer;
    let has_due_date = SHIPPED.nth(number) >= FIRST_ORDER_WITH_DUE_DATE;
    let common = Encoder::framed(if has_due_date { &INVOICE_WITH_DUE_DATE } else { &INVOICE })
        .zigzag(is_paid.into())
        .avro_bytes(&order.id)
        .avro_bytes(order.amount().0.to_be_bytes())
        .avro_bytes(customer.currency)
        .avro_bytes(customer.name)
        .avro_bytes(&customer.email)
        .avro_bytes(customer.city)
        .zigzag(time);
    let value = match (has_due_date, is_paid) {
        (false, _) => common,
        (true, true) => common.zigzag(0),
        (true, false) => common.zigzag(1).zigzag(time / DAY + 30),
    };
    order.event("accounts", value.0)
}

pub fn stock_move(number: i64, time: i64) -> Event {
    let order = Order::new(SHIPPED.nth(number));
    let dice = &mut dice("stock", number);
    let (sku, quantity, _) = order.items[0];
    let seconds = time / SECOND;
    let nanos = time % SECOND * 1_000_000;
    let moved = Encoder::default().field(1).varint(seconds.cast_unsigned()).field(2).varint(nanos.cast_unsigned());
    let is_damaged = dice.u32(..100) == 0;
    let dock = if is_damaged && dice.u32(..10) > 0 { DAMAGING_DOCK } else { dice.u32(1..=8) };
    // The zero after the frame stands for the file's first message.
    let mut value = Encoder::framed(&STOCK_MOVE)
        .varint(0)
        .field(1)
        .varint(is_damaged.into())
        .sized_field(2, &order.id)
        .sized_field(3, format!("SKU-{sku:05}"))
        .field(4)
        .zigzag(-i64::from(quantity));
    for warehouse in ["north", "south"] {
        value = value.sized_field(5, Encoder::default().sized_field(1, warehouse).field(2).varint(dice.u64(..400)).0);
    }
    let mut event = order.event("warehouse", value.sized_field(6, moved.0).0);
    event.headers.push(("dock", format!("D{dock}").into()));
    event
}
