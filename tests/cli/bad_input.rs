//! Each kind of bad input gives its cause and the next step.

use std::io::{Read, Write};
use std::net::TcpListener;

use crate::support::klane::{Demo, Klane};

/// A server that answers every connection's first request with these bytes, or with nothing.
fn impostor(reply: Option<&'static [u8]>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        let mut open = Vec::new();
        for mut socket in listener.incoming().map_while(Result::ok) {
            let _ = socket.read(&mut [0; 1024]);
            let _ = socket.write_all(reply.unwrap_or_default());
            open.push(socket);
        }
    });
    address
}

#[test]
fn an_address_that_is_no_broker() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
    Klane::at(&closed).run(&["topics"]).fails("unreachable", &[&closed, "refused"]);
    Klane::at("host:port").run(&["topics"]).fails("bad_config", &["HOST:PORT"]);
    Klane::new(&[]).run(&["topics"]).fails("bad_config", &["-b", "klane demo"]);
    Klane::at(&impostor(Some(b"HTTP/1.1 400 Bad Request\r\n\r\n"))).run(&["topics"]).fails("protocol", &["HTTP"]);
    Klane::at(&impostor(Some(b"SSH-2.0-OpenSSH\r\n"))).run(&["topics"]).fails("protocol", &["not Kafka's"]);
    Klane::at(&impostor(None))
        .config("tuning.request_timeout = '200ms'")
        .run(&["topics"])
        .fails("unreachable", &["no answer"]);
}

#[test]
fn a_reply_that_claims_two_billion_entries_is_refused() {
    let reply = b"\0\0\0\x0a\0\0\0\0\0\0\x7f\xff\xff\xff";
    Klane::at(&impostor(Some(reply))).run(&["topics"]).fails("protocol", &["not Kafka's"]);
}

#[test]
fn a_bad_query_time_partition_or_flag() {
    let demo = Demo::start();
    let klane = demo.klane();
    klane.run(&["search", "orders", "status=PAID and ("]).fails("bad_query", &["column"]);
    klane.run(&["read", "orders", "--since", "yesterdayish"]).fails("bad_time", &["--since"]);
    klane.run(&["read", "orders", "--since", "-1m", "--until", "-1h"]).fails("usage", &["later than"]);
    klane.run(&["read", "orders", "-p", "99"]).fails("not_found", &["no partition 99"]);
    klane.run(&["read", "order"]).fails("not_found", &["`orders`"]);
    klane.run(&["read", "orders", "-n", "0"]).fails("usage", &["--limit"]);
    klane.run(&["raed", "orders"]).fails("usage", &["'read'"]);
}

#[test]
fn a_cursor_of_another_read() {
    let demo = Demo::start();
    let klane = demo.klane();
    let cursor = klane.ok(&["read", "orders", "-n", "1"]).cursor("next").unwrap();
    let with = |arguments: &[&str], cursor: &str| klane.run(&[&["read"], arguments, &["--cursor", cursor]].concat());
    with(&["payments"], &cursor).fails("bad_cursor", &["other topics"]);
    with(&["orders", "PAID"], &cursor).fails("bad_cursor", &["another query"]);
    with(&["orders", "--oldest"], &cursor).fails("bad_cursor", &["newest first"]);
    with(&["orders"], &cursor[..cursor.len() - 4]).fails("bad_cursor", &["incomplete"]);
    with(&["orders"], "null").fails("bad_cursor", &["no further page"]);
    with(&["orders"], &format!("\"{cursor}\"")).exits(0);
}

#[test]
fn a_bad_config_names_its_line_and_no_secret() {
    let fails = |toml: &str, words: &[&str]| {
        let run = Klane::new(&[]).config(toml).run(&["topics"]).fails("bad_config", words);
        assert!(!run.stderr.contains("hunter2"), "{}", run.stderr);
    };
    fails("[tuning]\n\nconsume_timout = '1s'", &["config.toml:3:1", "consume_timeout"]);
    fails("[tuning]\nconsume_timeout = 5", &["config.toml:2:", "unit"]);
    fails("[tuning]\nbatch_limit = 0", &["config.toml:2:", "from 1 to"]);
    fails("[clusters.a.properties]\n\"sasl.password\" = \"hunter2", &["config.toml:2:"]);
    fails("[clusters.a]\nproperties = 'sasl.password=hunter2'", &["config.toml:2:", "table"]);
    fails("[clusters.a]\nbootstrap = 'me:hunter2@localhost:1'", &["config.toml:2:", "sasl.username"]);
    fails(
        "[clusters.a]\nbootstrap = 'localhost:1'\nproperties.sasl.pasword = 'hunter2'",
        &["config.toml:3", "sasl.password"],
    );
    Klane::new(&["-c", "prdo"]).config("[clusters.prod]").run(&["topics"]).fails("bad_config", &["`prod`"]);
    Klane::new(&["--config", "absent.toml"]).run(&["topics"]).fails("bad_file", &["absent.toml"]);
}

#[test]
fn a_bad_client_property() {
    let fails = |properties: &[&str], words: &[&str]| {
        let flags: Vec<&str> = properties.iter().flat_map(|property| ["-X", property]).chain(["topics"]).collect();
        let run = Klane::at("127.0.0.1:1").run(&flags).fails("bad_config", words);
        assert!(!run.stderr.contains("hunter2"), "{}", run.stderr);
    };
    fails(&["hunter2"], &["key=value"]);
    fails(&["security.protocol=tls"], &["sasl_ssl"]);
    fails(&["security.protocol=sasl_ssl"], &["sasl.mechanism"]);
    fails(&["security.protocol=sasl_ssl", "sasl.mechanism=PLAIN", "sasl.password=hunter2"], &["sasl.username"]);
    fails(&["security.protocol=ssl", "ssl.ca.location=absent.pem"], &["absent.pem"]);
    fails(&["socket.timeout.ms=soon"], &["socket.timeout.ms"]);
}
