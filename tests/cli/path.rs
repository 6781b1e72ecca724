//! `klane path` on the demo, and on exporters that misbehave.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use serde_json::{Value, json};

use crate::support::klane::Demo;

const PATH: [&str; 4] = ["path", "orders", "--rate-over", "100ms"];

fn exported(report: &Value) -> Vec<&Value> {
    let figures = report["stages"].as_array().unwrap().iter().flat_map(|stage| stage["measured"].as_array().unwrap());
    figures.filter(|figure| figure["source"] == "exporter").map(|figure| &figure["value"]).collect()
}

/// Gives its address. It answers each request by the request's head.
fn serve(answer: impl Fn(&str) -> String + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: String =
                BufReader::new(&stream).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
            let _ = stream.write_all(answer(&head).as_bytes());
        }
    });
    address
}

fn reply(status: &str, body: &str) -> String {
    format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\nconnection: close\r\n\r\n{body}", body.len())
}

#[test]
fn without_an_exporter_the_stages_show_and_the_brokers_figures_are_blank() {
    let demo = Demo::start();
    let report = demo.klane().ok(&PATH).row();
    let names: Vec<_> = report["stages"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect();
    assert_eq!(
        names.join(" "),
        "serialize partition batch compress request receive_buffer network_thread request_queue io_thread storage \
         purgatory response_queue send_buffer"
    );
    assert!(exported(&report).len() > 20 && exported(&report).iter().all(|value| value.is_null()));
    assert_eq!((&report["slowest"], &report["partial"]), (&Value::Null, &json!(false)));
    assert_eq!(
        report["stages"][2]["settings"][0],
        json!({"name": "batch.size", "scope": "client", "value": null, "source": null, "default": "16384", "applies_to": null})
    );
    assert!(report["sample"]["batches"].as_u64() > report["sample"]["partitions"].as_u64());
    assert!(demo.klane().ok(&[&PATH[..], &["-o", "table"]].concat()).stdout.contains("need metrics_url"));
    demo.klane().run(&["path", "ordrs"]).fails("not_found", &["orders"]);
}

#[test]
fn the_config_file_takes_a_pattern_a_list_or_a_table() {
    let demo = Demo::start();
    let pattern = format!("{}/brokers/{{id}}/metrics", demo.server.line());
    let each =
        |form: &str| [1, 2, 3].map(|id| form.replace("URL", &pattern).replace("{id}", &id.to_string())).join(", ");
    let forms =
        [format!("'{pattern}'"), format!("[{}]", each("'{id}=URL'")), format!("{{ {} }}", each("{id} = 'URL'"))];
    for form in forms {
        let klane = demo.klane().config(&format!("[clusters.shop]\nmetrics_url = {form}"));
        let report = klane.ok(&[&PATH[..], &["-c", "shop"]].concat()).row();
        assert_eq!(report["slowest"], "purgatory", "{form}");
        assert!(exported(&report).iter().all(|value| value.is_number()), "{form}");
    }
    let klane = demo.klane().config("[clusters.shop]\nmetrics_url = 'kafka:9404'");
    klane.run(&["path", "orders", "-c", "shop"]).fails("bad_config", &["config.toml:2", "http://"]);
}

#[test]
fn an_exporter_that_fails_leaves_the_rest_and_tells_why() {
    let demo = Demo::start();
    let queue = "kafka_network_requestchannel_requestqueuesize 4\n";
    let address = serve(move |head| match head.split(['/', '?']).nth(1).unwrap() {
        "login" if head.contains("Basic bWU6SHVudGVyMg==") => reply("200 OK", queue),
        "login" => reply("401 Unauthorized", ""),
        "moved" => reply("302 Found\r\nlocation: /login", ""),
        "page" => reply("200 OK", "<html>\x1b[2J</html>"),
        "long" => reply("200 OK", &"x".repeat(1_100_000)),
        _ => reply("200 OK", &queue.repeat(2)).trim_end().to_owned(),
    });
    let run = |url: String| demo.klane().run(&[&PATH[..], &["--metrics-url", &url]].concat());
    for (path, cause) in [
        ("login", "401"),
        ("moved", "302"),
        ("page", "none of"),
        ("long", "a line of more than"),
        ("cut", "cannot be read"),
    ] {
        let run = run(format!("http://you:Hunter2@{address}/{path}?key=Hunter2&broker={{id}}")).exits(3);
        assert!(run.warning("metrics").contains(cause) && !run.stderr.contains("Hunter2"), "{}", run.stderr);
        assert!(run.row()["partial"] == true && exported(&run.row()).iter().all(|value| value.is_null()));
    }
    let url = format!("http://me:Hunter2@{address}/login?");
    let one = run(format!("2={url}")).exits(3);
    assert!(one.warning("metrics").contains("broker 1, 3"));
    let waiting = &one.row()["stages"][7]["measured"][3]["brokers"];
    assert_eq!(
        *waiting,
        json!([{"broker": 1, "value": null}, {"broker": 2, "value": 4.0}, {"broker": 3, "value": null}])
    );
    assert!(run(url).exits(3).warning("metrics").contains("which broker"));
}
