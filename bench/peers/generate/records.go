package main

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// bench/orders.py names what the rows rely on: the keys, the two texts, and how many shipments are lost.
const (
	firstMillis  = 1_790_000_000_000
	spacing      = 10 * time.Millisecond
	hopDelay     = 35 * time.Millisecond
	needle       = "signed for by a zebra"
	declined     = "card declined by issuer"
	declineEvery = 1000
	loseEvery    = 1000
)

var (
	statuses = slices.Concat(
		slices.Repeat([]string{"CREATED"}, 8),
		slices.Repeat([]string{"PAID"}, 6),
		slices.Repeat([]string{"SHIPPED"}, 4),
		[]string{"CANCELLED", "REFUNDED"},
	)
	cities    = []string{"Austin", "Berlin", "Kraków", "Lagos", "Lima", "Lyon", "Malmö", "Osaka", "Porto", "東京"}
	noteWords = []string{
		"back", "before", "call", "code", "door", "fragile", "gate", "gift", "leave",
		"neighbour", "noon", "parcel", "please", "ring", "twice", "with", "wrap",
	}
	source = []byte("checkout")
)

// text is built by appending, since encoding/json or fmt would take several times as long as all the rest.
type text []byte

func (t text) add(words string) text { return append(t, words...) }

func (t text) number(value int) text { return strconv.AppendInt(t, int64(value), 10) }

func (t text) boolean(value bool) text { return strconv.AppendBool(t, value) }

func (t text) oneOf(dice *rand.Rand, choices ...string) text {
	return t.add(choices[dice.IntN(len(choices))])
}

func (t text) padded(value, width int) text {
	t = append(t, make([]byte, width)...)
	for place := 1; place <= width; place, value = place+1, value/10 {
		t[len(t)-place] = byte('0' + value%10)
	}
	return t
}

// money has one or two decimals, as a float is printed.
func (t text) money(cents int) text {
	t = t.number(cents / 100).add(".")
	if cents%10 == 0 {
		return t.number(cents % 100 / 10)
	}
	return t.padded(cents%100, 2)
}

// hex adds at most 16 random digits.
func (t text) hex(dice *rand.Rand, digits int) text {
	for bits := dice.Uint64(); digits > 0; digits, bits = digits-1, bits>>4 {
		t = append(t, "0123456789abcdef"[bits&15])
	}
	return t
}

func (t text) uuid(dice *rand.Rand) text {
	t = t.hex(dice, 8).add("-").hex(dice, 4).add("-4").hex(dice, 3).add("-")
	return t.oneOf(dice, "8", "9", "a", "b").hex(dice, 3).add("-").hex(dice, 12)
}

func (t text) address(dice *rand.Rand) text {
	return t.add(`{"city":"`).oneOf(dice, cities...).add(`","zip":"`).padded(dice.IntN(100_000), 5).add(`"}`)
}

func (t text) note(number int, dice *rand.Rand) text {
	switch {
	case number == 0:
		return t.add(needle)
	case number%declineEvery == 7:
		return t.add(declined)
	}
	for range 5 {
		t = t.oneOf(dice, noteWords...).add(" ")
	}
	return t.oneOf(dice, noteWords...)
}

func timeOf(number int) time.Time {
	return time.UnixMilli(firstMillis).Add(time.Duration(number) * spacing).UTC()
}

func record(prefix string, number int, value text, at time.Time, dice *rand.Rand) *kgo.Record {
	key := make(text, 0, 16).add(prefix).padded(number, 9)
	trace := make(text, 0, 32).hex(dice, 16).hex(dice, 16)
	headers := []kgo.RecordHeader{{Key: "trace", Value: trace}, {Key: "source", Value: source}}
	return &kgo.Record{Key: key, Value: value, Headers: headers, Timestamp: at}
}

// An order holds its own number, time and random id, so no two are equal.
func order(number int, dice *rand.Rand) *kgo.Record {
	items, total := make(text, 0, 160), 0
	for place := range 1 + dice.IntN(3) {
		if place > 0 {
			items = items.add(",")
		}
		quantity, cents := 1+dice.IntN(5), 99+dice.IntN(19_901)
		total += quantity * cents
		items = items.add(`{"sku":"SKU-`).padded(dice.IntN(5000), 5).add(`","qty":`).number(quantity)
		items = items.add(`,"price":`).money(cents).add("}")
	}
	buyer, created := dice.IntN(200_000), timeOf(number)
	body := make(text, 0, 576).add(`{"event_id":"`).uuid(dice).add(`","order_id":"ord-`).padded(number, 9)
	body = body.add(`","status":"`).oneOf(dice, statuses...).add(`","created":"`)
	body = created.AppendFormat(body, "2006-01-02T15:04:05.000-07:00")
	body = body.add(`","amount":`).money(total).add(`,"currency":"`).oneOf(dice, "EUR", "JPY", "USD")
	body = body.add(`","customer":{"id":`).number(buyer).add(`,"email":"user`).number(buyer)
	body = body.add(`@example.com","vip":`).boolean(buyer%50 == 0).add(`},"shipping":`).address(dice)
	body = append(body.add(`,"items":[`), items...).add(`],"channel":"`).oneOf(dice, "android", "ios", "web")
	if dice.IntN(10) == 0 {
		body = body.add(`","coupon":"SAVE`).number(dice.IntN(100)).add(`"`)
	} else {
		body = body.add(`","coupon":null`)
	}
	return record("ord-", number, body.add(`,"note":"`).note(number, dice).add(`"}`), created, dice)
}

// Each order has a shipment, except that one in loseEvery is lost and the one before it comes twice.
func shipment(number int, dice *rand.Rand) *kgo.Record {
	ordered := number
	if number%loseEvery == loseEvery-1 {
		ordered--
	}
	body := make(text, 0, 288).add(`{"shipment_id":"shp-`).padded(number, 9).add(`","status":"SHIPPED","carrier":"`)
	body = body.oneOf(dice, "post", "courier", "locker").add(`","tracking":"`).hex(dice, 12).hex(dice, 12)
	body = body.add(`","orderRef":"ord-`).padded(ordered, 9).add(`","to":`).address(dice)
	body = body.add(`,"parcels":[{"grams":`).number(80 + dice.IntN(8920)).add(`,"fragile":`).boolean(dice.IntN(10) == 0)
	body = body.add(`}],"warehouse":"`).oneOf(dice, "north", "south").add(`"}`)
	shipped := timeOf(number).Add(time.Duration(30_000+dice.IntN(5000)) * time.Millisecond)
	return record("shp-", number, body, shipped, dice)
}
