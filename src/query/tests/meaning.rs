//! Which records each kind of term matches.

use super::*;
use crate::payload::{FormatChoice, Formats};

fn order() -> Record {
    let value = r#"{"status":"PAID","amount":100.50,"zip":"01234","created":"2024-04-30T23:30:00-01:00",
        "sent": 1714521600000, "customer":{"email":"ann@example.com","vip":true,"id":7},"coupon":null,"word":"null",
        "items":[{"sku":"A-1","qty":1},{"sku":"B-2","qty":5}],"tags":["x",["y"]],"none":[],
        "note":"Card declined, refunded: timeout","geo.lat":1,"a b":{"c":"*"}}"#;
    let headers = vec![header("trace", Some("ab12")), header("trace", Some("cd34")), header("x.b3:id", None)];
    Record { key: Some("ord-77".into()), headers, ..record(value) }
}

#[test]
fn text_is_sought_in_values_and_never_in_names() {
    check(
        &order(),
        &["timeout", r#""card declined""#, "ord-7", "cd3", "100.50", "true", "example.com"],
        &["status", "trace", r#""declined card""#, r#""x\",[\"y""#, "orders"],
    );
    check(&record("[INFO] {status"), &["status", "[INFO]"], &["status=*"]);
    check(&record(b"\x0a\xFFcard\x80".as_slice()), &["card", r"/(?-u:\xFF)/", "@value~=card"], &["cart"]);
}

#[test]
fn a_regex_applies_to_each_value_alone() {
    check(
        &order(),
        &[r"/ord-\d+/", "/^PAID$/", r"/\bcard declined\b/", "/^7$/"],
        &["/^AID/", "/PAID.*ann/", "/^note/"],
    );
    check(&order(), &["note~refund(ed)?", "(note~timeout$)", r#"note~"d, \w+\b""#, "@value~^b-2$"], &["status~refund"]);
}

#[test]
fn smartcase_goes_term_by_term() {
    check(
        &order(),
        &["paid Card", r"/\Daid/", r"/p\x41id/", "/(?P<N>paid)/", r"/\p{L}aid/", "note~=card"],
        &["Paid", "paid CARD", "/[P]aid/", "note~=CARD", "status=paid", "Status=PAID"],
    );
    check(
        &record(r#"["MALMÖ", "ПРИВЕТ", "3 Kelvin", "claſs"]"#.replace('K', "\u{212a}")),
        &["malmö", "привет", "kelvin", "class"],
        &[],
    );
}

#[test]
fn equality_takes_the_whole_value() {
    check(
        &order(),
        &["status=PAID", "status == PAID", "status!=PAI", "customer.email=ann*", "customer.vip=true", "amount=100.5*"],
        &["status=PAI", "status!=PAID", "customer.email=nn*", r#"customer.email="ann*""#, r#"customer.vip="true""#],
    );
    check(
        &order(),
        &["amount=100.5", "amount=1.005e2", "zip=01234", r#"zip="01234""#, r#"."a b".c="*""#],
        &["zip=1234", r#"amount="100.50""#, r#"status="*""#],
    );
}

#[test]
fn null_and_absent_differ() {
    check(
        &order(),
        &[
            "coupon=null",
            "coupon!=x",
            "coupon!=*",
            "status=*",
            "customer=*",
            "none=*",
            "none!=x",
            "not gone=x",
            "word!=null",
        ],
        &["coupon=*", "coupon~n", "coupon<z", "gone=null", "gone=*", "gone!=x", "gone!=*", "gone<1", "word=null"],
    );
}

#[test]
fn each_comparison_picks_its_own_element() {
    check(
        &order(),
        &["items.sku=B-2", "items.sku=A-1 items.qty=5", "tags=y", "items.sku!=C"],
        &["items.sku!=A-1", "tags!=y"],
    );
    check(&record(r#"[{"a":1},{"a":2,"a":3}]"#), &["a=1", "a=2", "a=3"], &["a!=3"]);
}

#[test]
fn paths_start_at_the_root() {
    check(
        &order(),
        &["geo.lat=1", ".status=PAID", r#""a b".c=*"#, "customer.id=7"],
        &["id=7", "lat=1", "geo=*", "sku=A-1"],
    );
    check(&record(r#"{"a":{"b":1},"a.b":2,"":{"":3},"東京":4}"#), &["a.b=1 a.b=2", r#"."".""=3"#, "東京=4"], &["b=*"]);
}

#[test]
fn the_literal_picks_the_order() {
    check(
        &order(),
        &["amount>=100.5", "amount<1e3", "zip>999", "status>OPEN", r#"zip<"999""#],
        &["amount>100.5", "status>0", "status<=0", "amount<z", "customer>0"],
    );
    check(
        &order(),
        &["created>2024-05-01", r#"created<="2024-05-01 00:30""#, "created>-15m", "sent>=2024-05-01", "sent<+1s"],
        &["created<2024-05-01", "created>2024-05-01T00:30:00Z", "status>2024-05-01", "customer.id<2024-05-01"],
    );
}

#[test]
fn words_end_where_letters_and_digits_do() {
    check(&order(), &["note~=refunded", "customer.email~=example", r#"note~="card declined""#], &["note~=refund"]);
    check(&record(r#"{"a":"aaa aa","b":"éx x1","c":"un_do"}"#), &["a~=aa", "c~=do"], &["a~=a", "b~=x"]);
}

#[test]
fn keys_and_headers_are_fields() {
    check(
        &order(),
        &["@key=ord-77", "@key=ord*", "@key~7$", "@header.trace=cd34", "@header.trace!=x", "@header.x.b3:id=null"],
        &["@key=ord-7", "@key=null", "@key.id=*", "@header.trace!=ab12", "@header.Trace=*", "@header.gone!=x"],
    );
    let keyed = Record { key: Some(r#"{"ref":7}"#.into()), ..order() };
    check(&keyed, &["@key.ref=7", r#"@key="{\"ref\":7}""#, "@value.status=PAID"], &["@key.status=PAID", "@key~ref"]);
}

#[test]
fn facts_describe_the_record() {
    check(
        &order(),
        &["@partition=3", "@offset>1000", "@time>-15m", "@time<2024-05-01", "@time>2024-04-30T23:58:59.9995Z"],
        &["@partition!=3", "@offset>1001", "@time>-1m", "@size>1MB"],
    );
    check(&record(vec![b'x'; 1_000_001]), &["@size>1MB", "@size<1MiB"], &[]);
    check(&Record { timestamp: None, ..order() }, &["not @time>0"], &["@time>0", "@time<=0", "@time!=0"]);
}

#[test]
fn a_tombstone_zero_bytes_and_the_text_null_differ() {
    let [tombstone, empty, text] = ["@value=null", r#"@value="""#, r#"@value="null""#];
    check(&Record { value: None, ..record("") }, &[tombstone], &[empty, text, "null", "@value=*", "/^/"]);
    check(&record(""), &[empty, "@value=*"], &[tombstone, text]);
    check(&record("null"), &[text, "null"], &[tombstone, empty]);
    check(&record("[null]"), &[], &[tombstone, "null"]);
}

#[test]
fn operators_combine_terms() {
    check(
        &order(),
        &["paid AND ann", "zzz Or paid", "NOT zzz", "paid or zzz qqq", "not paid or ann", "paid not (zzz or qqq)"],
        &["paid zzz", "(paid or zzz) qqq", "not zzz qqq", "paid not zzz", "paid not status=PAID"],
    );
}

#[test]
fn pasted_json_matches_at_any_depth() {
    check(
        &order(),
        &[
            r#""sku": "B-2","#,
            r#""qty":5,"vip":true}"#,
            r#""coupon" : null"#,
            r#""tags": ["y", "x"]"#,
            r#"{"qty": 1.0}"#,
        ],
        &[r#""sku": "B""#, r#""qty": "5""#, r#""customer": {"id": 8}"#, r#""customer": 7"#],
    );
    check(&record(r#"sent {"a":1} twice"#), &[r#"{"a":1}"#], &[]);
}

#[test]
fn escapes_hide_nothing() {
    let escaped = record(r#"{"city":"\u6771\u4eac","url":"a\/b","\u0069d":"\u0050AID","log":"x\ny \"z\""}"#);
    check(
        &escaped,
        &["東京", "city=東京", "a/b", "url=a/*", "id=PAID", "paid", "/東./", r#""x\ny""#, r#""\"z""#],
        &["u6771"],
    );
    check(&record(r#"{"a\/b":"c\/d","e":"\nfoo"}"#), &["c/d", r#"."a/b"=c/d"#, r"/\bfoo/", "e~=foo"], &["nfoo"]);
}

#[test]
fn numbers_are_never_rounded() {
    check(
        &record(r#"{"id":9007199254740993,"big":123456789012345678901234567890,"x":1.10}"#),
        &["id=9007199254740993", "id>9007199254740992", "big<123456789012345678901234567891", "x=1.1", "1.10"],
        &["id=9007199254740992", "9007199254740992", "big=123456789012345678901234567891"],
    );
}

#[test]
fn a_failed_format_matters_only_where_the_answer_rests_on_it() {
    let json = Decoder::new(Formats { value: FormatChoice::Json, ..Formats::default() });
    let broken = Record { key: Some("k1".into()), ..record("{oops") };
    for (text, expected) in [
        ("zzz", MatchResult::Undecodable),
        ("not a=1", MatchResult::Undecodable),
        ("a=1 or @key=k2", MatchResult::Undecodable),
        ("a=1 or @key=k1", MatchResult::Match),
        ("k1", MatchResult::Match),
        ("a=1 @key=k2", MatchResult::NoMatch),
        ("@value=null", MatchResult::NoMatch),
    ] {
        assert_eq!(result(text, &broken, &json), expected, "{text}");
    }
    assert_eq!(result("@value=1.1", &record("1.10"), &json), MatchResult::Match);
}

#[test]
fn text_format_hides_fields_and_base64_does_not() {
    let choose = |value| Decoder::new(Formats { value, ..Formats::default() });
    assert_eq!(result("status not status=PAID", &order(), &choose(FormatChoice::Text)), MatchResult::Match);
    assert_eq!(result("status=PAID", &order(), &choose(FormatChoice::Base64)), MatchResult::Match);
}
