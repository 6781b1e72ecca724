//! The exports, as a program outside the crate uses them.

use klane::{Engine, Options};

use crate::support::klane::Demo;

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn lists_topics_and_searches_as_the_command_line_does() {
    let demo = Demo::start();
    let klane = demo.klane();
    let options = Options::default().config_file(klane.file("empty.toml", "")).data_dir(klane.data_dir());
    let engine = Engine::connect(options.bootstrap(&demo.bootstrap).property("client.id", "test")).await.unwrap();
    let topics = engine.topics().await.unwrap();
    assert!(topics.iter().any(|topic| topic.name == "orders" && topic.partitions == 12 && topic.records > Some(0)));

    let mut search = engine.search(&["orders"], "@partition=3 @offset<2").unwrap();
    let mut lines = String::new();
    while let Some(record) = search.next().await.unwrap() {
        assert_eq!((record.topic(), record.partition(), record.offset() < 2), ("orders", 3, true));
        lines += &(record.to_json() + "\n");
    }
    assert_eq!(lines, klane.ok(&["search", "orders", "@partition=3 @offset<2"]).stdout);
    assert!(search.gaps().is_some_and(<[_]>::is_empty));

    assert_eq!(engine.search(&["orders"], "(").err().unwrap().code(), "bad_query");
    assert_eq!(engine.search(&["ordres"], "x").unwrap().next().await.err().unwrap().code(), "not_found");
}
