use jiff::tz::TimeZone;

use super::*;

fn utc(text: &str) -> i64 {
    text.parse::<Timestamp>().unwrap().as_millisecond()
}

/// A Tuesday, at 12:00 in Paris.
fn paris() -> Now {
    Now { millis: utc("2026-09-22T10:00:00Z"), zone: TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap() }
}

#[track_caller]
fn all_mean(texts: &[&str], meant: &str) {
    for text in texts {
        assert_eq!(parse_time(text, paris()).map(format_rfc3339), Ok(format_rfc3339(utc(meant))), "{text}");
    }
}

#[test]
fn an_epoch_time_is_read_in_any_unit() {
    all_mean(
        &["1790000000", "1790000000000", "1790000000000000", "1790000000000000000", "@1790000000", "1.79E9"],
        "2026-09-21T14:13:20Z",
    );
    all_mean(&["1790000000.25", "1790000000249001"], "2026-09-21T14:13:20.25Z");
    all_mean(&["1000"], "1970-01-01T00:00:01Z");
    assert_eq!(parse_time(&i64::MIN.to_string(), 0), Ok(i64::MIN));
}

#[test]
fn the_spellings_of_logs_and_tools_are_read() {
    let spellings = [
        "2026-09-21T14:13:20+02:00",
        "2026-09-21t12:13:20z",
        "2026-09-21 14:13:20 +0200",
        "2026-09-21 14:13:20+02",
        "2026-09-21 12:13:20 UTC",
        "2026-09-21 14:13:20 CEST",
        "2026-09-21 05:13:20 PDT",
        "2026-09-21 14:13:20 +0200 CEST",
        "2026-09-21T14:13:20+02:00[Europe/Paris]",
        "2026-09-21 17:43:20 UTC+5:30",
        "[2026-09-21 14:13:20,000]",
        "2026/09/21 14:13:20",
        "2026-09-21_14:13:20",
        "20260921T121320Z",
        "20260921141320",
        "21/Sep/2026:14:13:20 +0200",
        "21-Sep-2026 14:13:20.000",
        "21.09.2026, 14:13:20",
        "9/21/2026, 2:13:20\u{202f}PM",
        "Sep 21 14:13:20",
        "Sep 21, 2026 @ 14:13:20.000",
        "September 21st 2026 at 2:13:20pm",
        "Mon, 21 Sep 2026 12:13:20 GMT",
        "Mon Sep 21 14:13:20 CEST 2026",
        "Mon Sep 21 2026 14:13:20 GMT+0200 (Central European Summer Time)",
        "TIMESTAMP '2026-09-21 14:13:20'",
        "“2026-09-21\u{a0}14:13:20”",
        "yesterday 14:13:20",
        "14:13:20",
        "12:13:20 UTC",
    ];
    all_mean(&spellings, "2026-09-21T12:13:20Z");
    all_mean(&["2026-09-21", "20260921", "yesterday", "Monday", "21 Sep", "now-1d/d", "now/w"], "2026-09-20T22:00:00Z");
    all_mean(&["9:00", "09:00", "9am", "today 09:00", "07:00Z"], "2026-09-22T07:00:00Z");
    all_mean(&["2026-01-05 10:00", "2026-01-05 10:00 CET", "2026-01-05T09Z"], "2026-01-05T09:00:00Z");
    all_mean(&["Dec 24"], "2025-12-23T23:00:00Z");
    all_mean(&["2024-05-01T00:00:00.0001Z"], "2024-05-01T00:00:00.001Z");
    assert_eq!(parse_time("9999-12-31T23:59:59Z", 0), Ok(253_402_300_799_000));
    assert_eq!(parse_time("9999-12-31", 0), Ok(253_402_214_400_000));
}

#[test]
fn a_length_of_time_lies_in_the_past() {
    let an_hour_ago =
        ["-1h", "1h", "60m", "−1h", "now-1h", "NOW - 1H", "1 hour ago", "last 60 minutes", "ago(1h)", "PT1H", "-PT60M"];
    all_mean(&an_hour_ago, "2026-09-22T09:00:00Z");
    all_mean(&["now() - interval '1 hour'", "CURRENT_TIMESTAMP - INTERVAL 1 HOUR"], "2026-09-22T09:00:00Z");
    all_mean(&["now", "now()", "now/h"], "2026-09-22T10:00:00Z");
    all_mean(&["+1h30m", "now+90m"], "2026-09-22T11:30:00Z");
    all_mean(&["now-1M", "-1mo", "1 month ago"], "2026-08-22T10:00:00Z");
}

#[test]
fn what_could_mean_two_times_names_both() {
    for (text, words) in [
        ("-1M", "months or minutes"),
        ("3M ago", "months or minutes"),
        ("01/02/2024", "2024-02-01 or 2024-01-02"),
        ("2026-10-25 02:30", "+02 or +01"),
        ("2026-03-29 02:30", "the clocks change"),
    ] {
        let problem = parse_time(text, paris()).unwrap_err();
        assert!(problem.code == "bad_time" && problem.to_string().contains(words), "{text}: {problem}");
    }
}

#[test]
fn other_text_is_no_time() {
    let dates = ["2024-13-01", "2024-02-30", "20261301", "Sep", "Sep 21 22", "2026-09-21 12", "2026-09-21T14:13 02:00"];
    let clocks = ["25:00", "14:133", "13pm", "14:13 IST", "14:13 +99"];
    for text in [&["", "soon", "-", "é", "nowish", "1.5", "-1h/d", "now/x"][..], &dates, &clocks].concat() {
        assert!(parse_time(text, paris()).is_err_and(|problem| problem.cause.contains("is not a time")), "{text}");
    }
}

#[test]
fn the_end_of_a_range_follows_its_start() {
    for (since, until, meant) in [
        ("11:00", "13:00", "2026-09-22T11:00:00Z"),
        ("2026-09-01 23:00", "01:00", "2026-09-01T23:00:00Z"),
        ("-3d", "09:00", "2026-09-22T07:00:00Z"),
        ("now-1d/d", "now-1d/d", "2026-09-21T22:00:00Z"),
    ] {
        assert_eq!(parse_span("", Some(since), Some(until), &paris()).unwrap().1, Some(utc(meant)), "{since}");
    }
    assert!(parse_span("--", None, Some("25:00"), &paris()).unwrap_err().cause.starts_with("--until: "));
}

#[test]
fn every_time_that_is_shown_can_be_typed_back() {
    let mut random = fastrand::Rng::with_seed(1);
    let delhi = Now { zone: TimeZone::posix("IST-5:30").unwrap(), ..paris() };
    for now in [paris(), delhi, Now::from(0)] {
        for _ in 0..300 {
            let millis = random.i64(0..4_000_000_000_000);
            let zoned = Timestamp::from_millisecond(millis).unwrap().to_zoned_datetime(now.zone.clone());
            for shown in [now.format(millis), zoned.strftime("%Y-%m-%d %H:%M:%S%.3f %Z").to_string()] {
                assert_eq!(parse_time(&shown, now.clone()), Ok(millis), "{shown}");
            }
        }
    }
}

#[test]
fn durations_need_a_unit() {
    let texts = ["250ms", "3s", "5 m", "1h30m", "1.5H", "7d", "2 hours", "PT5M"];
    let millis = texts.map(|text| parse_duration(text).unwrap().as_millis());
    assert_eq!(millis, [250, 3000, 300_000, 5_400_000, 5_400_000, 604_800_000, 7_200_000, 300_000]);
    for text in ["", "5", "s", "-1s", "1h30", "1y", "1M", "99999999999999999999d"] {
        assert!(parse_duration(text).is_err(), "{text}");
    }
}

#[test]
fn any_timestamp_can_be_shown() {
    assert_eq!(format_rfc3339(1_714_521_600_000), "2024-05-01T00:00:00.000Z");
    assert_eq!(paris().format(1_714_521_600_000), "2024-05-01T02:00:00.000+02:00");
    assert_eq!(format_rfc3339(-1), "1969-12-31T23:59:59.999Z");
    assert_eq!(paris().format(i64::MAX), "9223372036854775807");
}
