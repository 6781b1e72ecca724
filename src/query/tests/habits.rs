//! What people type who are used to SQL, jq, JSONPath, Lucene or CEL.

use jiff::tz::{TimeZone, offset};

use super::*;
use crate::model::time::Now;

fn orders() -> [Record; 3] {
    [
        r#"{"status":"PAID","amount":150,"vip":true,"coupon":null,"note":"an x-ray","tags":["a","b"],"items":[{"sku":"A"},{"sku":"B"}],"1st":"y"}"#,
        r#"{"status":"NEW","amount":100.25,"vip":false,"coupon":"C_1","note":"O'Brien","tags":["b"],"items":[{"sku":"B"}],"$type":"T"}"#,
        r#"{"status":"NOT_PAID","amount":5,"note":"Error: user id is null","id":"user:42"}"#,
    ]
    .map(record)
}

/// Each query must find these orders and no others, with no warning.
#[track_caller]
fn all_find(expected: &[usize], texts: &[&str]) {
    for text in texts {
        let mut matcher = Matcher::new(query(text));
        let is_match = |order: &Record| matcher.test(&order.view(), &Decoder::default()) == MatchResult::Match;
        let found: Vec<_> =
            orders().iter().map(is_match).enumerate().filter_map(|(place, is)| is.then_some(place)).collect();
        let warnings = [query(text).doubts(), query(text).unknown_fields(matcher.fields())].concat();
        assert_eq!((found.as_slice(), warnings), (expected, Vec::new()), "{text} as {}", query(text).explain());
    }
}

#[test]
fn signs_and_quotes() {
    all_find(
        &[0],
        &["status=PAID && amount>100", "status=PAID&&amount>100", "status='PAID'", "status=‘PAID’", "status = “PAID”"],
    );
    all_find(
        &[0],
        &["status === 'PAID'", "status=PAID, amount=150", "status='PAID',vip=True;", "amount>100 & vip=true"],
    );
    all_find(
        &[0],
        &["\u{feff}status\u{a0}=\u{a0}PAID\u{200b}", "amount>100,5", "amount ≥ '101'", "'an x'", "“an x”", "*x-r*"],
    );
    all_find(
        &[0],
        &["note~/x-/", "note =~ /X-/i", "note=~x-", "note=*x*", "note=*ray", "note=an*ray", "/X-RAY/i", "coupon=NULL"],
    );
    all_find(&[0, 1], &["status=PAID || status=NEW", "status=PAID||status=NEW", "amount>5 amount<1,000.5"]);
    all_find(
        &[1, 2],
        &["!status=PAID", "!(status=PAID)", "status != 'PAID'", "status<>PAID", "status!==\"PAID\"", "note !~ x-"],
    );
    all_find(&[1], &["note='O''Brien'", "note='O'Brien'", "note=O'Brien", "$type=T", "`$type`=T"]);
}

#[test]
fn sql() {
    all_find(
        &[0, 1],
        &[
            "status IN (PAID, NEW)",
            "status in ('PAID','NEW')",
            "status IN (\nPAID\nNEW\n)",
            "amount BETWEEN 100 AND 150",
        ],
    );
    all_find(
        &[2],
        &["status NOT IN ('PAID', 'NEW')", "amount not between 100 and 150", "status LIKE '%\\_PAID'", "vip IS NULL"],
    );
    all_find(
        &[0, 2],
        &["coupon IS NULL", "where coupon is null", "coupon is null and amount>0", "status like '%PAID'"],
    );
    all_find(
        &[1],
        &["coupon IS NOT NULL", "coupon is not null", "status ILIKE 'n_w'", "status NOT LIKE '%PAID%'", "vip IS FALSE"],
    );
    all_find(
        &[0],
        &["WHERE status = 'PAID' AND amount > 100;", "SELECT * WHERE NOT (amount < 150)", "items->sku = 'A'"],
    );
    all_find(&[0], &["note CONTAINS 'x-'", "note starts with an", "note RLIKE '^an'", "note contains ray"]);
    all_find(&[], &["status LIKE 'paid'", "status LIKE 'PAI'"]);
}

#[test]
fn jq_and_json_path() {
    all_find(
        &[0],
        &[r#"$.status == "PAID""#, r#"$['status'] == 'PAID'"#, r#".["status"]=="PAID""#, "$..sku=A", "1st=y"],
    );
    all_find(&[0], &[r#"select(.status == "PAID")"#, r#".[] | select(.amount > 100) | select(.vip? == true)"#]);
    all_find(
        &[0],
        &[r#"select(.note | test("X-"; "i"))"#, r#".note | startswith("an")"#, r#".items[] | select(.sku == "A")"#],
    );
    all_find(
        &[0],
        &["$[?(@.amount > 100 && @.vip == true)]", "$.items[?(@.sku=='A')]", "items[1].sku=B", "tags[-2]=a"],
    );
    all_find(&[1], &["items[0].sku=B", ".tags[0]==b", "items[0].sku!=A"]);
    all_find(&[0, 1], &["items[].sku=B", "items[*].sku=B", "items[-1].sku=B"]);
    all_find(&[1, 2], &[r#"select(.note | contains("x-") | not)"#]);
}

#[test]
fn lucene() {
    all_find(
        &[0],
        &["status:PAID", r#"status:"PAID""#, "status: PAID", "status : PA*", "amount:>100.5", "amount:{100.25 TO *]"],
    );
    all_find(
        &[0],
        &["tags:(a AND b)", "+amount:[100 TO 200] -status:NEW", "vip:* NOT status:NEW", "note:/x-/", r"note:*x\-ray"],
    );
    all_find(&[0, 1], &["status:(PAID OR NEW)", "status:(PAID NEW)", "amount:[100 TO 150]", "_exists_:vip"]);
    all_find(
        &[0, 1, 2],
        &["@time:[now-1h TO now]", "@partition:3", "@partition IN (1, 3)", "@size<1 MB", "@offset=1,001"],
    );
}

#[test]
fn cel() {
    all_find(
        &[0],
        &[r#"status.startsWith("PA")"#, "note.endsWith('ray')", r#"note.matches("^\\w+ x")"#, "contains(note, 'x-')"],
    );
    all_find(&[0], &[r#""a" in tags"#, r#"status in ["PAID"]"#, r#"items.exists(i, i.sku == "A")"#]);
    all_find(&[0, 1], &["has(coupon)"]);
    all_find(&[2], &["!has(coupon)", "has(coupon) == false", r#"!note.matches("ray|Brien")"#]);
}

#[test]
fn pasted_pieces() {
    all_find(
        &[0],
        &[r#"{"status":"PAID","amount":150,"#, "“status”: “PAID”,", "{'status': 'PAID', 'vip': True, 'coupon': None}"],
    );
    all_find(&[0], &["'tags': ['a', 'b']", r#"[{"sku":"A"}]"#]);
    all_find(&[2], &["user:42", "Error: null", "user:*"]);
}

#[test]
fn what_may_be_misread_says_how_it_was_read_and_what_to_write() {
    for (text, words) in [
        ("user is null", "user IS NULL"),
        ("status=PAID,NEW", "status IN (PAID, NEW)"),
        ("amount=100,5", "with a point"),
        ("amount=1..5", "amount BETWEEN 1 AND 5"),
        ("amount=>5", "amount>=5"),
        ("amount>1 000", "no spaces"),
        ("status='PAID", "never closed"),
        ("'status=PAID amount>1'", "leave them out"),
        ("@time>2024-05-01 14:13 IST", "part of a time"),
        ("@time>2024-05-01 14h13", "part of a time"),
        ("due>1h", "-1h or +1h"),
        ("lower(status)='paid'", "no functions"),
        ("size(items) > 2", "no functions"),
        ("a=1 | b=2", "no pipes"),
        ("select(.vip)", ".vip=true"),
        ("!vip", "vip=false"),
        ("card -declined", r#"not "declined""#),
        ("card NOT declined", "and not declined"),
        ("status IN PAID, or new", "a IN (x, y)"),
        ("items[1:3].sku=A", "one position"),
        ("SELECT * FROM orders WHERE a = 1", "Only the condition"),
        ("a=1 LIMIT 10", "only a condition"),
        (r#"\"status\":\"PAID\""#, "backslashes"),
        ("timeout^2", "fuzzy"),
    ] {
        let doubts = query(text).doubts();
        assert!(doubts.iter().any(|doubt| doubt.message.contains(words)), "{text}: {doubts:?}");
    }
    check(&orders()[2], &["user is null"], &[]);
    check(&orders()[0], &[], &["user is null", "file not found:x"]);
}

#[test]
fn times_need_no_quotes_and_a_date_is_its_whole_day() {
    let matching = [
        "@time>2024-04-30 23:58 paid",
        "@time > now() - interval '2 minutes'",
        "@time>2m",
        "@time>1714521500 @time<1714521600000000",
        "@time=yesterday",
        "@time=2024-04-30 23:59",
        "@time!=today",
        "@time BETWEEN 23:00 AND 00:30",
        "@time>=now-1d/d @time<=now-1d/d",
    ];
    check(&orders()[0], &matching, &["@time>2024-04-30 23:59:30", "@time=2024-05-01", "@time>now-1d/d"]);
}

#[test]
fn a_time_with_no_zone_is_in_the_zone_on_screen_and_a_pinned_one_in_any() {
    let chicago = Now { millis: NOW, zone: TimeZone::fixed(offset(-5)) };
    let stored = record(r#"{"day":"2024-04-30","at":"2024-04-30T15:00:00Z","wall":"2024-04-30 10:00:00"}"#);
    for (text, expected) in [
        ("@time>2024-04-30 18:58 @time<19:00", true),
        ("@time>18:59", false),
        ("@time=today", true),
        ("day>=2024-04-30 at>=2024-04-30 10:00 wall>=2024-04-30 10:00", true),
        ("at>2024-04-30 10:00 or wall>2024-04-30 10:00", false),
        ("wall<2024-04-30T10:01Z at<=now", true),
    ] {
        let typed = Query::parse(text, chicago.clone()).unwrap();
        let elsewhere = Query::parse(&typed.pinned(), NOW + 1_000_000_000).unwrap();
        for query in [typed, elsewhere] {
            let source = query.source().to_owned();
            assert_eq!(
                Matcher::new(query.into()).test(&stored.view(), &Decoder::default()),
                expected.into(),
                "{source}"
            );
        }
    }
    assert_eq!(Query::parse("@time>18:00", chicago).unwrap().explain(), "@time > 2024-04-30T18:00:00.000-05:00");
    assert_eq!(
        query("(@time>-15m) and not due <= now  x").pinned(),
        "(@time>2024-04-30T23:45:00.000Z) and not due <= 2024-05-01T00:00:00.000Z  x"
    );
    for unchanged in ["-15m now", "when=now", r#"note>"-1h""#, r#""@time>-1h""#, "@time>2024-01-01T00:00Z n>-5"] {
        assert_eq!(query(unchanged).pinned(), unchanged);
    }
}
